#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct Piped : Workspace {
  Piped() { write("data", rows.text); }

  /// Starts a job whose pipe command has a child process, and sends the job a signal. Returns the
  /// job's exit status as a line of text, once all three processes are gone.
  std::string signalled(const std::string& signal) const {
    return output(train + R"(--pipe 'sleep 1000 & echo $$ $! > started; mv started pids; wait' &
      job=$!
      await test -e pids
      kill -)" + signal +
                  R"( $job
      status=0
      wait $job || status=$?
      gone() { ! grep -qs '^State:.[^Z]' /proc/$1/status; }
      for pid in $(cat pids); do await gone $pid; done
      echo $status)");
  }

  WordRows rows{20'000};
  std::string train = "troupe train --model lr --feed feed --train data --output m ";
};

}  // namespace

TEST_CASE_FIXTURE(Piped, "each pass runs the pipe command again on the decompressed file") {
  write("data", gzip(rows.text));
  output(train + "--passes 3 --pipe 'echo run >> runs; tee /dev/stderr'");
  CHECK(read("runs") == "run\nrun\nrun\n");
  CHECK(counts("m") == rows.times(3));
}

TEST_CASE_FIXTURE(Piped, "a pipe command need not read all its input") {
  CHECK(json(train + "--pipe 'head -n 5'")["records_trained"] == 5);
  CHECK(json(train + R"(--pipe 'cat "$TROUPE_FILE"')")["records_trained"] == 20'000);
}

TEST_CASE_FIXTURE(Piped, "a file's name never reaches a shell") {
  write("odd/my data $(touch hacked)'.txt", "1 7 1 1\n");
  output(
      R"(troupe train --model lr --feed feed --train odd --pipe 'echo "$TROUPE_FILE" > name; cat')");
  CHECK(read("name") == "odd/my data $(touch hacked)'.txt\n");
  CHECK_FALSE(exists("hacked"));
}

TEST_CASE_FIXTURE(Piped, "a pipe command that fails fails the job with its status and stderr") {
  const std::string message =
      error(train + "--pipe 'head -n 5; seq 100000 >&2; echo oh$? >&2; exit 3'");
  CHECK(message == Has{"data: the pipe command"});
  CHECK(message == Has{"exit status 3"});
  CHECK(message == Has{"100000\n  oh0"});
  CHECK(message == Has{"its stderr ends with: oh0"});
  CHECK(message.size() < 4000);
  CHECK(error(train + "--pipe 'false | cat'") == Has{"exit status 1"});
  CHECK(error(train + "--pipe 'head -c 1001; kill -KILL $$'") == Has{"signal 9"});
  CHECK(error(train + "--pipe 'cat; exec >&-; sleep 0.2; exit 4'") == Has{"exit status 4"});
  CHECK(error(train + "--pipe 'yes 0 1 1 | head -n 5'") == Has{"set +o pipefail"});
  CHECK(error(train + "--pipe no-such-program") == Has{"exit status 127"});
  CHECK(error(train + "--pipe true") == Has{"no usable records"});
  CHECK_FALSE(exists("m/__model__"));
}

TEST_CASE_FIXTURE(Piped, "a pipe command is tried again, and reported if it prints other records") {
  const auto retried = [&](const std::string& command) {
    return json("rm -rf tried; " + train +
                "--set shuffle_records=100 --pipe 'if mkdir tried; then head -n 15000; exit 1; "
                "else " +
                command + "; fi'")
        .at("changed_tasks");
  };
  CHECK(retried("cat").empty());
  CHECK(counts("m") == rows.times(1));
  CHECK(retried("tac").at(0).at("file") == "data");
}

TEST_CASE_FIXTURE(Piped, "a file that keeps failing is skipped only if that is allowed") {
  write("cut.gz", gzip(rows.text).substr(0, 200));
  const std::string refusal = error(train + "--train cut.gz");
  CHECK(refusal == Has{"troupe: cut.gz: the compressed file is truncated"});
  CHECK(refusal == Has{"pass --max-failed-tasks"});
  const std::string allowed = train + "--train cut.gz --max-failed-tasks 1 --set task_attempts=1";
  CHECK(output(allowed) == Has{"skipped  cut.gz, first in pass 1"});
  CHECK(json(allowed + " --passes 2").at("skipped_tasks").at(0).at("file") == "cut.gz");
  CHECK(counts("m") == rows.times(2));
}

TEST_CASE_FIXTURE(Piped, "a silent pipe command draws a warning and then fails") {
  const std::string message = error(train + "--pipe 'sleep 1000' --pipe-timeout 0.4");
  CHECK(message == Has{"warning: data: waiting for the pipe command `sleep 1000`"});
  CHECK(message == Has{"neither read nor printed anything for 0.4 s"});
}

TEST_CASE_FIXTURE(Piped, "no child is left after a signal and the earlier model stays whole") {
  const Json earlier = json(train).at("model_digest");
  for (const auto& [signal, status] :
       {std::pair{"INT", "130\n"}, {"TERM", "143\n"}, {"KILL", "137\n"}}) {
    output("rm -f pids");
    CHECK(signalled(signal) == status);
    CHECK(json("troupe inspect m").at("model_digest") == earlier);
  }
}

TEST_CASE_FIXTURE(Piped, "a saved model never runs its pipe command unasked") {
  write("feed", std::string(kWordsFeed) + R"( pipe_command: "touch ran; cat")");
  output(train + "; rm ran");
  const Result result = run("troupe eval m --data data");
  CHECK(result.status == 0);
  CHECK(result.err == Has{"--pipe"});
  CHECK_FALSE(exists("ran"));
}

}  // namespace troupe::test
