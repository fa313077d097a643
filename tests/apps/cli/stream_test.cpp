// These tests run streams from folders and from stdin in real processes, and kill those processes.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// The folder `parts` holds the rows of `train` in 40 files, and `inbox` starts out empty.
struct StreamCommands : ClusterWorkspace {
  StreamCommands() { output("mkdir inbox parts; split -d -l 100 train parts/"); }

  /// Returns `script` with what it needs to run streams that react quickly.
  static std::string quick(const std::string& script) {
    return R"sh(
      WATCH="--watch --set stream.poll_seconds=0.02 stream.settle_seconds=0.02 stream.first_records=1"
      STREAM="$MODEL --train inbox $WATCH --output m"
      # arrive N...: moves these parts into the inbox, under names that are in no order.
      arrive() { for n; do mv parts/$(printf %02d $n) inbox/$((n * 17 % 40)); done; }
      crash() { kill -KILL ${!1}; ends_with 137 $1; }
      revive() {
        case $1 in
          master) master 2 --state state ;;
          shard?) shard ${1#shard} ;;
          job) start job troupe train $SUBMITTED --checkpoint-every 0.2 $MASTER ;;
          *) worker $1 ;;
        esac
      }
      )sh" +
           script;
  }

  void check_trained_once(const Json& result) const {
    CHECK(result["records_trained"] == 4000);
    CHECK(counts("m") == rows.times(1));
  }

  void kill_every_role(const std::string& mode) const {
    const Json result = json(quick("FLAGS='--mode " + mode + R"sh('
      SUBMITTED="$STREAM $FLAGS --delete-trained"
      for name in master shard0 shard1 worker0 worker1 job; do revive $name; done
      next=0
      for name in worker0 shard0 master job shard1; do
        arrive $(seq $next $((next + 7)))
        await has_trained $((next * 100 + 1))
        crash $name; revive $name
        next=$((next + 8))
      done
      crash job
      troupe train $SUBMITTED $MASTER --stop-when-idle 0.1)sh"));
    check_trained_once(result);
    CHECK(result["restarts"] >= 2);
    CHECK(output("ls inbox").empty());
  }
};

}  // namespace

TEST_CASE_FIXTURE(StreamCommands, "a folder stream is exact when every role is killed") {
  kill_every_role("async");
}

TEST_CASE_FIXTURE(StreamCommands,
                  "a folder stream in sync mode is exact when every role is killed") {
  kill_every_role("sync");
}

TEST_CASE_FIXTURE(StreamCommands,
                  "a stream in one process starts empty, and resumes after kill -9") {
  check_trained_once(json(quick(R"sh(
    for first in 0 10 20; do
      start job troupe train $STREAM --state state --checkpoint-every 0.05
      arrive $(seq $first $((first + 4)))
      await grep -sq "inbox/$((first * 17 % 40))\$" state/trained.txt
      arrive $(seq $((first + 5)) $((first + 9))); sleep 0.06
      crash job
    done
    arrive {30..39}
    troupe train $STREAM --state state --stop-when-idle 0.1)sh")));
}

TEST_CASE_FIXTURE(StreamCommands, "a stream that stopped when idle resumes without its old files") {
  const std::string launch = "troupe launch $STREAM --state state --delete-trained ";
  CHECK(json(quick("arrive {0..29};" + launch + "--stop-when-idle 0"))["records_trained"] == 3000);
  CHECK(output("ls inbox").empty());
  CHECK(json(quick(launch + "--stop-when-idle 0.05"))["records_trained"] == 3000);
  check_trained_once(
      json(quick("arrive {30..39};" + launch + "--stop-when-idle 0 --save-every 9")));
  CHECK(error(quick("troupe train $STREAM --state state --seed 2")) ==
        Has{"it holds an unfinished job, and this is another: its settings differ"});
  CHECK(error(quick("troupe train $MODEL --train parts --watch --state state")) ==
        Has{"it watches /"});
}

TEST_CASE_FIXTURE(StreamCommands, "what a stream has read from stdin survives kill -9") {
  check_trained_once(json(quick(R"sh(
    PIPED="$MODEL --train - $WATCH --output m --state state"
    has_spooled() { (($(find state/spool -type f -exec cat {} + 2>/dev/null | wc -l) == $1)); }
    mkfifo pipe; exec 3<>pipe
    for tens in 0 1 2; do
      troupe train $PIPED --checkpoint-every 1000 <pipe 2>job.log & job=$!
      cat parts/$tens? >&3
      await has_spooled $((tens * 1000 + 1000))
      ((tens == 0)) || sleep 0.3
      crash job
    done
    cat parts/3? | troupe train $PIPED)sh")));
  CHECK(output("ls state/spool") == "_END\n");
}

TEST_CASE_FIXTURE(StreamCommands, "a stream from stdin is exact when every node is killed") {
  output(quick(R"sh(
    for name in master shard0 shard1 worker0 worker1; do revive $name; done
    mkfifo pipe
    start job troupe train $MODEL --train pipe $WATCH --output m $MASTER --checkpoint-every 0.2 --json
    exec 3>pipe
    next=0
    for name in worker0 shard0 master shard1; do
      cat parts/$next? >&3
      await has_trained $((next * 1000 + 1))
      crash $name; revive $name 3>&-
      next=$((next + 1))
    done
    exec 3>&-
    ends_with 0 job)sh"));
  check_trained_once(read_json("job.out"));
  CHECK(output("find . -name 'troupe-spool-*'").empty());
}

TEST_CASE_FIXTURE(StreamCommands,
                  "a CSV on stdin keeps its header and its cells of several lines") {
  const Json result = json(quick(R"sh(
    { printf 'note,label\nplain,0\nother,1\n"first\n'; sleep 0.3; printf 'second",1\nlast,0'; } |
      troupe train --model lr --label label --train - $WATCH)sh"));
  CHECK(result["records_trained"] == 4);
  CHECK(result["bad_rows"] == 0);
}

TEST_CASE_FIXTURE(StreamCommands, "a stream learns its classes from its first records") {
  write("inbox/a.csv", "colour,kind\nred,cat\nblue,dog\ngreen,fox\nred,cat\n");
  const std::string job = "troupe train --label kind --train inbox $WATCH --stop-when-idle 0 ";
  CHECK(json(quick(job + "--state state --output m"))["settings"]["objective"] == "multiclass");
  write("inbox/b.csv", "colour,kind\nred,owl\nblue,dog\n");
  const Json result = json(quick(job + "--state state --output m"));
  CHECK(result["records_trained"] == 5);
  CHECK(result["bad_rows"] == 1);
  CHECK(read("m/_bad_rows.txt") == Has{"red,owl"});
}

TEST_CASE_FIXTURE(StreamCommands, "a stream goes on from a saved model") {
  output("troupe train $MODEL --train parts/[01]? --output first");
  const Json result = json(quick(R"sh(
    arrive {20..39}
    troupe train --init-from first --train inbox $WATCH --output m --stop-when-idle 0)sh"));
  CHECK(result["train"]["records"] == 2000);
  CHECK(counts("m") == rows.times(1));
  CHECK(json("troupe train --init-from m --train train")["records_trained"] == 4000);
}

TEST_CASE_FIXTURE(StreamCommands, "a stream that ends before its first record saves no model") {
  CHECK(log_of(quick("troupe train $STREAM --stop-when-idle 0.1")) == Has{"no record has arrived"});
  CHECK(json(quick("true | troupe train $MODEL --train - --watch --output m"))["records_trained"] ==
        0);
  CHECK_FALSE(exists("m"));
}

TEST_CASE_FIXTURE(StreamCommands, "settings that do not suit a stream are refused") {
  const auto refusal = [&](const std::string& flags) {
    return error(quick("troupe train " + flags), 2);
  };
  CHECK(refusal("$JOB --save-every 5") == Has{"pass --watch"});
  CHECK(refusal("$STREAM --passes 2") == Has{"--passes does not apply to a stream"});
  CHECK(refusal("$STREAM --test test") == Has{"pass --valid"});
  CHECK(refusal("$STREAM --delete-trained") == Has{"needs --state"});
  CHECK(refusal("$STREAM --hold-back 0.1") == Has{"needs --valid"});
  CHECK(refusal("$STREAM --allow-gaps") == Has{"kafka://"});
  CHECK(refusal("$STREAM --max-bad-rate 2") == Has{"--max-bad-rate must be from 0 to 1"});
  CHECK(refusal("$MODEL --train inbox - --watch") == Has{"must be the only --train"});
  write("inbox/words", "the quick brown fox\n");
  CHECK(refusal("--model word2vec --format text --train inbox $WATCH") == Has{"its vocabulary"});
  CHECK(error("troupe train $MODEL --train inbx --watch") == Has{"inbx"});
  CHECK(error("gzip -c parts/00 | troupe train $MODEL --train - --watch") == Has{"compressed"});
}

}  // namespace troupe::test
