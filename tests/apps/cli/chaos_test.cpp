// These tests kill, freeze and cut off real processes while they train. They also fill their
// disks, deny them threads, and replace the models that they read.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct Chaos : ClusterWorkspace {
  /// Trains through twenty faults, and returns the job's result. Faults are timed by the number of
  /// records trained, so that a fast machine gets as many as a slow one. Training goes on during
  /// some of them, so `passes` must last for a few seconds.
  Json train_through_faults(const std::string& mode, uint32_t passes) {
    output(fmt::format("FLAGS='--mode {} --passes {}'", mode, passes) + R"sh(
      TIMEOUT="--peer-timeout 2"
      revive() {
        case $1 in
          master) master 2 --state state $TIMEOUT ;;
          shard?) shard ${1#shard} $TIMEOUT ;;
          *) worker $1 $TIMEOUT ;;
        esac
      }
      NODES=(master shard0 shard1 worker0 worker1)
      for name in ${NODES[@]}; do revive $name; done
      start job troupe train $JOB $MASTER $FLAGS --batch-size 32 --checkpoint-every 0.1 --output m --json
      RANDOM=7
      for fault in {1..20}; do
        ((fault % 5 == 0)) || await has_trained $((fault * 8000))
        name=${NODES[RANDOM % 5]}
        if ((fault % 4 == 0)); then
          kill -STOP ${!name}; sleep $((fault % 8 / 2)).6; kill -CONT ${!name}
        else
          kill -KILL ${!name}; ends_with 137 $name; revive $name
        fi
      done
      test ! -s job.out
      ends_with 0 job)sh");
    Json result = read_json("job.out");
    CHECK(result["records_trained"] == 4000 * passes);
    CHECK(result["restarts"] > 5);
    CHECK(counts("m") == rows.times(passes));
    return result;
  }

  /// Runs a script that sees a disk of this size in the folder `small`. If this user may not mount
  /// one, it marks the test as skipped and returns false.
  bool run_with_small_disk(const std::string& size, const std::string& script) const {
    if (run("unshare -r --mount true").status != 0) {
      MESSAGE("SKIPPED: this user may not make a namespace with a small disk");
      return false;
    }
    write("inner.sh", fmt::format(R"sh(. "$SOURCE/tests/fixtures/script.sh"
      mkdir -p small; mount -t tmpfs -o size={} none small
      {})sh",
                                  size, script));
    output("export SOURCE FAILURES; unshare -r --mount bash inner.sh");
    return true;
  }

  void cut_off(int host, const std::string& mode, const std::string& flags = "") {
    output(
        "troupe generate clicks --rows 150000 > clicks; troupe generate clicks --rows 30000 "
        "--seed 2 > held-out");
    const std::string job = fmt::format(
        " --model ctr-dnn --hidden 64 --format criteo --train clicks --test held-out --mode {} {}",
        mode, flags);
    if (!run_apart(fmt::format("partition.sh {} {}", host, job))) return;
    const Json calm = json("troupe train --threads 2 --output calm" + job);
    const Json result = read_json("job.out");
    CHECK(read("master.log") == Has{"has left"});
    CHECK(counts("m") == counts("calm"));
    CHECK(std::abs(result["test"]["auc"].get<double>() - calm["test"]["auc"].get<double>()) <
          0.003);
    if (mode == "sync") CHECK(result.at("model_digest") == calm.at("model_digest"));
  }
};

}  // namespace

TEST_CASE_FIXTURE(Chaos, "twenty kills and freezes leave async counts exact") {
  train_through_faults("async", 400);
}

TEST_CASE_FIXTURE(Chaos, "twenty kills and freezes leave geo counts exact") {
  train_through_faults("geo", 800);
}

TEST_CASE_FIXTURE(Chaos, "twenty kills and freezes leave the sync digest as it is") {
  CHECK(train_through_faults("sync", 160).at("model_digest") ==
        digest("$JOB --passes 160 --batch-size 32 --mode sync"));
}

TEST_CASE_FIXTURE(Chaos, "an async job outlasts a partition of a shard and a worker") {
  cut_off(3, "async");
}

TEST_CASE_FIXTURE(Chaos, "a geo job outlasts a partition of a shard") {
  // Geo mode uses plain SGD. After one pass at a constant rate, even undisturbed runs differ in AUC
  // by up to 0.008, so this job trains until they agree.
  cut_off(2, "geo", "--schedule linear --passes 3");
}

TEST_CASE_FIXTURE(Chaos, "a sync job outlasts a partition of the master") { cut_off(1, "sync"); }

TEST_CASE_FIXTURE(Chaos, "a save that fills the disk leaves the old model and no other file") {
  output("troupe generate clicks --rows 30000 > big; head -n 50 big > tiny");
  if (!run_with_small_disk("1m", R"sh(
      job="--model fm --format criteo --threads 4"
      troupe train $job --train tiny --output small/m
      troupe train $job --train big --output large
      find small -type f | sort > before
      for command in "train $job --train big" "train $job --train big --save-every-pass" \
                     "launch $job --train big --shards 2" "export large --to serving"; do
        fails troupe $command --output small/m 2> failed.log
        grep "No space left" failed.log
        find small -type f | sort | diff before -
      done
      troupe inspect small/m --json > kept
      troupe train $job --train tiny --seed 2 --output small/m)sh")) {
    return;
  }
  CHECK(read("kept") == Has{"\"records_trained\":50"});
}

TEST_CASE_FIXTURE(Chaos, "a cache on a full disk costs only time") {
  output("troupe generate clicks --rows 20000 > clicks");
  const std::string job = "--model lr --format criteo --train clicks --passes 2";
  if (!run_with_small_disk("1m", fmt::format(R"sh(
      job() {{ troupe train {} --threads 1 --cache small/cache --json; }}
      job > fills; job > filled
      rm -r small/cache; fails cat /dev/zero > small/other; job > full)sh",
                                             job))) {
    return;
  }
  for (const char* name : {"fills", "filled", "full"})
    CHECK(read_json(name).at("model_digest") == digest(job));
}

TEST_CASE_FIXTURE(Chaos, "every reader gets the old model or the new one while jobs replace it") {
  output(R"sh(
    head -n 200 train > few
    save() { troupe train $MODEL --train few --threads 1 --dim $1 --output $2 >> saves.log 2>&1; }
    read_with() {
      case $1 in
        0) troupe predict $2 --data test ;;
        1) troupe eval $2 --data test --threads 1 ;;
        2) troupe export $2 --to tsv ;;
        3) troupe inspect $2 --json | grep -o '"model_digest":"[^"]*"' ;;
        4) troupe train --init-from $2 --train few --threads 1 | grep digest ;;
      esac
    }
    for dim in 32 48; do
      save $dim m$dim
      for reader in {0..4}; do read_with $reader m$dim > expected-$reader-$dim; done
    done
    save 32 m
    (until [ -e enough ]; do save 48 m; save 32 m; done) & saver=$!
    for round in {1..60}; do
      reader=$((round % 5))
      read_with $reader m > got 2> reader.log
      cmp -s got expected-$reader-32 || cmp got expected-$reader-48
    done
    touch enough; ends_with 0 saver)sh");
  CHECK(read("expected-0-32") != read("expected-0-48"));
}

// Stacks of 1 GiB make ulimit -v a limit on the number of threads, which holds even for root.
TEST_CASE_FIXTURE(Chaos, "a job that is denied threads uses fewer, or says why it fails") {
  const auto limited = [&](int threads, const std::string& command) {
    return run(
        fmt::format("ulimit -s {0} -v $(({1} * {0} + {0} - 1024)); timeout -s KILL 60 troupe {2}",
                    1 << 20, threads, command));
  };
  if (limited(0, "--help").status != 0) {
    MESSAGE("SKIPPED: this build or this user cannot run under such limits");
    return;
  }
  for (const std::string command :
       {"train $JOB", "train $JOB --state state --cache cache", "launch $JOB"}) {
    for (int threads = 0; threads <= 14; ++threads) {
      const Result result = limited(threads, command + " --threads 8");
      INFO(command, " with ", threads, " threads: ", result.err);
      CHECK(result.status <= 1);
      if (result.status != 0) CHECK(result.err == Has{"ulimit"});
    }
  }
  const Result fewer = limited(60, "train $JOB --threads 64 --passes 2 --output m");
  CHECK(fewer.err == Has{"of 64 training threads"});
  CHECK(counts("m") == rows.times(2));
}

}  // namespace troupe::test
