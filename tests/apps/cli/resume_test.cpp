// These tests end a job that has --state in every way, and then run it again.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// A job that stalls at the seventh read of its input, after the scan and five passes, for as long
/// as the file `hold` exists.
struct Resumed : ClusterWorkspace {
  Resumed() {
    write("gate", R"(echo >> reads
                     while [ -e hold ] && (($(wc -l < reads) > 6)); do sleep 0.02; done; cat)");
  }

  /// Starts the job and signals it while it stalls, which leaves an unfinished job in `state`.
  void interrupt(const std::string& command, const std::string& signal, int status) const {
    output(fmt::format(R"(
      touch hold; : > reads; start job troupe {} {}
      await test -s reads; await awk 'END {{ exit NR < 7 }}' reads; sleep 0.2
      kill -{} $job; ends_with {} job; rm hold)",
                       command, job, signal, status));
  }

  /// Resumes the job, checks that it trained every record once in each pass, and returns its log.
  std::string finish(const std::string& command) const {
    const Result result = run(fmt::format("troupe {} {} --json", command, job));
    REQUIRE_MESSAGE(result.status == 0, result.err);
    CHECK(result.err == Has{"resuming from a checkpoint: pass"});
    CHECK(Json::parse(result.out)["records_trained"] == 80'000);
    CHECK(counts("m") == rows.times(20));
    CHECK(output("ls state/checkpoints") == "");
    return result.err;
  }

  std::string job = "$JOB --passes 20 --pipe 'bash gate' --state state --output m";
};

}  // namespace

TEST_CASE_FIXTURE(Resumed, "one process resumes after kill -9, in every mode") {
  const std::string base = job;
  for (const std::string mode : {"async", "geo", "sync"}) {
    job = fmt::format("{} --mode {}", base, mode);
    interrupt("train --checkpoint-every 0.01", "KILL", 137);
    finish("train");
  }
  CHECK(json("troupe inspect m").at("model_digest") ==
        digest("$JOB --passes 20 --pipe cat --mode sync"));
}

TEST_CASE_FIXTURE(Resumed, "a job resumes on other numbers of shards with the same bits") {
  job += " --mode sync";
  interrupt("launch --shards 3 --checkpoint-every 0.01", "KILL", 137);
  interrupt("launch --shards 2 --trainers 2", "INT", 130);
  finish("train");
  CHECK(json("troupe inspect m").at("model_digest") ==
        digest("$JOB --passes 20 --pipe cat --mode sync"));
}

TEST_CASE_FIXTURE(Resumed, "SIGTERM, Ctrl-C and SIGHUP take a checkpoint before they leave") {
  for (const auto& [command, signal, status] : {std::tuple{"train", "TERM", 143},
                                                {"launch", "INT", 130},
                                                {"train", "HUP", 129},
                                                {"launch", "HUP", 129}}) {
    interrupt(command, signal, status);
    CHECK(read("job.log") == Has{"the same command resumes"});
    CHECK(finish("train") == Has{"pass 6, with 20000 records trained"});
  }
}

// The job is frozen while the signals are sent, so that it gets both before it can react to either.
TEST_CASE_FIXTURE(Resumed, "a second signal ends a job at once, unless one of them is SIGHUP") {
  const auto log_after = [&](const std::string& signals) {
    output(fmt::format(R"sh(
      touch hold; echo 1 2 3 4 5 6 | xargs -n 1 > reads; start job troupe train {}
      await awk 'END {{ exit NR < 7 }}' reads
      is_frozen() {{ [[ $(ps -L -o state= -p $job | sort -u) == T ]]; }}
      kill -STOP $job; await is_frozen
      for signal in {}; do kill -$signal $job; done; kill -CONT $job
      status=0; wait $job || status=$?; ((status > 128)))sh",
                       job, signals));
    return read("job.log");
  };
  CHECK(log_after("TERM HUP") == Has{"the same command resumes"});
  CHECK(log_after("TERM INT").find("the same command resumes") == std::string::npos);
}

TEST_CASE_FIXTURE(Resumed, "a job under nohup ignores SIGHUP") {
  output(fmt::format(R"(
    touch hold; : > reads; start job nohup troupe train {}
    await awk 'END {{ exit NR < 7 }}' reads; kill -HUP $job; rm hold; ends_with 0 job)",
                     job));
  CHECK(counts("m") == rows.times(20));
}

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "a signal while launch waits for its master is an interruption") {
  // The master stalls as it opens its cache, because nothing reads from this pipe.
  output(R"(
    mkdir -p cache/troupe-cache; mkfifo cache/troupe-cache/holder
    start job troupe launch $JOB --cache cache
    await pgrep -P $job -f 'role master'; kill -TERM $job; ends_with 143 job)");
  CHECK(read("job.log") == Has{"interrupted"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a job outlives the reader of its log") {
  const std::string closed_pipe = "rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; ";
  for (const std::string command : {"train", "launch"}) {
    output(fmt::format("{} troupe {} $JOB --passes 2 --log-level debug --output by-{} 2>&4",
                       closed_pipe, command, command));
    CHECK(counts("by-" + command) == rows.times(2));
  }
  CHECK(error(closed_pipe + "troupe predict by-train --data test >&4", 141) == "");
}

TEST_CASE_FIXTURE(Resumed, "a job does not resume if its best model has been replaced") {
  output("awk '{ $NF = 1 - $NF } 1' test > flipped");
  job += " --valid flipped --patience 19 --threads 1";
  interrupt("train", "TERM", 143);
  output("cp -r m best");
  const std::string other = digest("$MODEL --train test --output m");
  CHECK(error("troupe train " + job) == Has{"has been replaced or removed"});
  CHECK(json("troupe inspect m").at("model_digest") == other);
  output("rm -r m; cp -r best m");
  CHECK(json("troupe train " + job).at("model_digest") ==
        json("troupe inspect m").at("model_digest"));
}

TEST_CASE_FIXTURE(Resumed, "another job or changed input is refused by name, and nothing is lost") {
  interrupt("train --checkpoint-every 0.01", "KILL", 137);
  const std::string again = "troupe train " + job;
  CHECK(error(again + " --seed 5") == Has{"its settings differ: seed: 1 -> 5"});
  CHECK(error(again + " --train test") == Has{"/test was not part of its input"});
  write("train", rows.text + "1 5 1 0\n");
  CHECK(error(again) == Has{"/train has changed: it had"});
  write("train", rows.text.substr(0, rows.text.size() - 2) + "7\n");
  CHECK(error(again) == Has{"/train has changed"});
  write("train", rows.text);
  finish("train --threads 1");
  CHECK(json("troupe train $JOB --seed 5 --state state")["restarts"] == 0);
}

TEST_CASE_FIXTURE(Resumed, "a damaged checkpoint falls back to the one before, or is named") {
  interrupt("train", "TERM", 143);
  output(R"(cp -r state whole; truncate -s -1 state/checkpoints/*)");
  CHECK(error("troupe train " + job) == Has{"no checkpoint can be loaded: "});

  output(R"(rm -r state; mv whole state
            truncate -s -1 state/checkpoints/$(ls state/checkpoints | sort -t- -k3n | tail -n 1))");
  CHECK(log_of("troupe train " + job) == Has{"so the one before is tried"});
  CHECK(counts("m") == rows.times(20));
}

TEST_CASE_FIXTURE(Resumed, "a disk that refuses a checkpoint fails the job, which then resumes") {
  job += " --set partitions=1 --dim 512";
  interrupt("train --checkpoint-every 0.01", "KILL", 137);
  const std::string message =
      error("trap '' XFSZ; ulimit -f 200; troupe train --checkpoint-every 0.01 " + job);
  CHECK(message == Has{"a checkpoint failed: "});
  CHECK(message == Has{"File too large"});
  finish("train");
}

TEST_CASE_FIXTURE(Resumed, "a full disk under the ledger is an error, and a lost ledger too") {
  interrupt("train", "TERM", 143);
  output("mv state/ledger aside");
  CHECK(error("troupe train " + job) == Has{"their ledger is lost"});
  if (run("unshare -r --mount true").status != 0) {
    MESSAGE("SKIPPED: this user may not make a namespace with a small disk");
    return;
  }
  for (const std::string command : {"train", "launch"}) {
    for (int kilobytes = 8; kilobytes <= 32; kilobytes += 8) {
      CHECK(error(fmt::format(R"(rm -r state; mkdir -p state/ledger; unshare -r --mount bash -ec "
          mount -t tmpfs -o size={}k none state/ledger; timeout 60 troupe {} $JOB --state state --passes 99 --save-every-pass --output m")",
                              kilobytes, command)) == Has{"No space left"});
    }
  }
}

TEST_CASE_FIXTURE(Resumed, "only a damaged state folder draws the advice to remove it") {
  interrupt("train", "TERM", 143);
  const std::string full =
      error("trap '' XFSZ; (ulimit -f 0; exec troupe train " + job + ") 2>&1 | cat >&2");
  CHECK(full == Has{"File too large"});
  CHECK(full == Has{"keep the folder"});
  CHECK(full.find("remove") == std::string::npos);
  output("cp -r state whole; truncate -s 10 state/ledger/*.sst");
  CHECK(error("troupe train " + job) == Has{"remove it to start anew"});
  output("rm -r state; mv whole state");
  finish("train");
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a job whose result was never printed is not trained twice") {
  output(R"(
    mkdir day; mv train day; troupe train $MODEL --train day --output m
    again() { troupe train --init-from $1 --train day --passes 1 --state day/state --output $2; }
    fails again m m > /dev/full 2> first.log
    again m m
    fails again m next > /dev/full 2> second.log
    cp -r m twice; troupe train $MODEL --train test --output m
    start job again m next; ends_with 1 job)");
  CHECK(read("first.log") == Has{"No space left"});
  CHECK(read("second.log") == Has{"No space left"});
  CHECK(counts("twice") == rows.times(2));
  CHECK(read("job.log") == Has{"/m has changed"});
}

TEST_CASE_FIXTURE(Resumed, "launch replaces each node that is frozen or killed") {
  output(R"sh(
    pid_of() { status | grep -o "\"$1\"\],[^}]*" | grep -o '"pid":[0-9]*' | cut -d: -f2; }
    start job troupe launch --listen $HOST:7000 --peer-timeout 2 --checkpoint-every 0.1 \
      $JOB --passes 240 --state state --output m --json
    for role in trainer shard master; do
      trains_on; frozen=$(pid_of $role); kill -STOP $frozen; await is_gone $frozen
      await has_nodes 3; trains_on; kill -KILL $(pid_of $role); sleep 0.3; await has_nodes 3
    done
    ends_with 0 job)sh");
  CHECK(read_json("job.out")["restarts"] == 6);
  CHECK(counts("m") == rows.times(240));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a cluster that is stopped or killed whole goes on by itself") {
  output(R"(
    all() { master 2 --state state; shard 0; shard 1 --state own; worker w; }
    is_empty() { [[ -z $(find state own -name '*.troupe-rows') ]]; }
    all; start job troupe train $JOB $MASTER --passes 200 --batch-size 32 --output m
    trains_on; kill -INT $job; ends_with 130 job
    kill -TERM $master; ends_with 0 master; logged master "a checkpoint of all"
    kill -KILL $shard0 $shard1 $w; wait
    all; trains_on; troupe stop $MASTER; wait
    all; logged master "job 1 finished"; troupe stop $MASTER; wait; fails is_empty
    all; troupe train --continue --train train --passes 1 $MASTER --output next
    start job troupe train $JOB $MASTER --passes 1000; logged job "pass 1 of"; troupe cancel $MASTER
    await is_empty)");
  CHECK(counts("m") == rows.times(200));
  CHECK(counts("next") == rows.times(201));
}

}  // namespace troupe::test
