// These tests kill, freeze and cut off real processes while they train.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct Chaos : ClusterWorkspace {
  /// Trains through twenty faults, and returns the job's result. Faults are timed by the number of
  /// records trained, so that a fast machine gets as many as a slow one.
  Json train_through_faults(const std::string& mode) {
    output(R"sh(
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
      start job troupe train $JOB $MASTER --passes 80 --batch-size 32 --checkpoint-every 0.1 --output m --json \
        --mode )sh" +
           mode + R"sh(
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
    CHECK(result["records_trained"] == 320'000);
    CHECK(result["restarts"] > 5);
    CHECK(counts("m") == rows.times(80));
    return result;
  }

  void cut_off(int host, const std::string& mode) {
    output(
        "troupe generate clicks --rows 150000 > clicks; troupe generate clicks --rows 30000 "
        "--seed 2 > held-out");
    const std::string job = fmt::format(
        " --model ctr-dnn --hidden 64 --format criteo --train clicks --test held-out --mode {}",
        mode);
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
  train_through_faults("async");
}

TEST_CASE_FIXTURE(Chaos, "twenty kills and freezes leave geo counts exact") {
  train_through_faults("geo");
}

TEST_CASE_FIXTURE(Chaos, "twenty kills and freezes leave the sync digest as it is") {
  CHECK(train_through_faults("sync").at("model_digest") ==
        digest("$JOB --passes 80 --batch-size 32 --mode sync"));
}

TEST_CASE_FIXTURE(Chaos, "an async job outlasts a partition of a shard and a worker") {
  cut_off(3, "async");
}

TEST_CASE_FIXTURE(Chaos, "a geo job outlasts a partition of a shard") { cut_off(2, "geo"); }

TEST_CASE_FIXTURE(Chaos, "a sync job outlasts a partition of the master") { cut_off(1, "sync"); }

}  // namespace troupe::test
