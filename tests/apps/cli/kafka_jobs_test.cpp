// These tests run real processes that train on a topic of librdkafka's mock cluster.

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>
#include <thread>

#include "tests/fixtures/kafka_mock.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// A workspace with a topic of two partitions. The files part0 to part7 hold 500 of `rows` each.
/// A script can run `kafka send PARTITION FILE`, `kafka expire PARTITION`, `kafka down`, `kafka up`
/// and `kafka committed`.
struct KafkaWorkspace : ClusterWorkspace {
  void play(const std::string& script) {
    // A process that inherited the broker's sockets would keep them open while it is down.
    ::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
    const std::jthread operator_of_mock([this](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
        if (!exists("request")) continue;
        const std::string failure = error_of([&] { write("reply", obey(read("request"))); });
        if (failure != "no error") write("mock.log", failure);
        std::filesystem::remove(path("request"));
      }
    });
    output("TOPIC=" + kafka.url() + R"sh(
      split -d -a 1 -l 500 train part
      STREAM="$MODEL --train $TOPIC --output m --json --set stream.first_records=100"
      STREAM+=" --set stream.poll_seconds=0.02"
      ALONE="troupe train $STREAM --state state --http $HOST:8080"
      kafka() {
        echo "$*" > next; mv next request; await test ! -e request; test ! -e mock.log; cat reply
      }
      shows() { [[ $(curl -s "http://$HOST:8080/status.json") == *"$1"* ]]; }
      )sh" +
           script);
  }

  std::string obey(const std::string& request) {
    std::string verb;
    int partition = 0;
    std::string file;
    std::istringstream(request) >> verb >> partition >> file;
    if (verb == "expire") return std::to_string(kafka.expire(partition));
    if (verb == "committed") return fmt::to_string(fmt::join(kafka.committed(), " "));
    if (verb == "down") kafka.take_down();
    if (verb == "up") kafka.bring_up();
    if (verb == "send") {
      const std::vector<std::string> values = absl::StrSplit(read(file), '\n', absl::SkipEmpty());
      kafka.send(partition, {values.begin(), values.end()});
    }
    return "";
  }

  /// Counts the ids in some of the parts, without troupe.
  Counts ids_in(const std::string& files) const {
    std::istringstream ids(output("awk '{ for (i = 2; i <= $1 + 1; ++i) print $i }' " + files));
    Counts found;
    for (uint64_t id = 0; ids >> id;) ++found[id];
    return found;
  }

  KafkaMock kafka{2};
};

}  // namespace

TEST_CASE_FIXTURE(KafkaWorkspace,
                  "a Kafka job survives kill -9, and commits only after a checkpoint") {
  play(R"(
    kafka send 0 part0; kafka send 1 part1
    start job $ALONE --checkpoint-every 1000
    await shows '"records_trained":1000,'
    kafka send 0 part2; await shows '"records_trained":1500,'
    kafka committed > early
    kill -KILL $job; ends_with 137 job
    for part in 3 4 5; do
      start job $ALONE --checkpoint-every 0.01
      await shows '"state":"running"'; kafka send $((part % 2)) part$part
      sleep 0.0$((part * 2)); kill -KILL $job; ends_with 137 job
    done
    kafka send 0 part6; kafka send 1 part7
    $ALONE --stop-when-idle 0.3 > result)");
  CHECK(read("early") == "-1 -1");
  CHECK(read_json("result")["records_trained"] == 4000);
  CHECK(counts("m") == rows.times(1));
  CHECK(kafka.committed() == std::vector<int64_t>{2000, 2000});
}

TEST_CASE_FIXTURE(KafkaWorkspace, "a Kafka job on a cluster survives kill -9 of every role") {
  play(R"(
    master() {
      start master troupe node --role master --listen $HOST:7000 --shards 2 --state state \
        --checkpoint-every 0.05
    }
    shard0() { shard 0; }
    feeder() { start feeder troupe node --role feeder $MASTER; }
    trainer() { start trainer troupe node --role trainer $MASTER --threads 1; }
    master; shard0; shard 1; feeder; trainer
    kafka send 0 part0; kafka send 1 part1
    start job troupe train $STREAM $MASTER --mode sync
    part=2
    for role in feeder trainer shard0 master; do
      await has_trained $((500 * part - 400))
      kafka send $((part % 2)) part$part; part=$((part + 1))
      sleep 0.03; kill -KILL ${!role}; ends_with 137 $role; $role
    done
    kafka send 0 part6; kafka send 1 part7
    troupe train $STREAM $MASTER --mode sync --stop-when-idle 0.3 > result)");
  CHECK(read_json("result")["records_trained"] == 4000);
  CHECK(counts("m") == rows.times(1));
  CHECK(kafka.committed() == std::vector<int64_t>{2000, 2000});
}

TEST_CASE_FIXTURE(KafkaWorkspace, "a Kafka job waits while the broker is down, and says so") {
  play(R"(
    kafka send 0 part0
    start job $ALONE --checkpoint-every 0.05
    await shows '"records_trained":500,'
    kafka send 1 part1; kafka down
    await shows '"source_failure"'
    curl -s "http://$HOST:8080/metrics" > metrics
    kafka up; kafka send 0 part2
    is_committed() { [[ $(kafka committed) == "1000 500" ]]; }
    await is_committed
    fails shows '"source_failure"'
    kill -TERM $job; ends_with 143 job
    $ALONE --stop-when-idle 0.1)");
  CHECK(read("metrics") == Has{"\ntroupe_stream_source_failing 1"});
  CHECK(read("job.log") == Has{"warning"});
  CHECK(read("job.log") == Has{kafka.url() + ": cannot "});
  CHECK(counts("m") == ids_in("part0 part1 part2"));
}

TEST_CASE_FIXTURE(KafkaWorkspace,
                  "expired Kafka offsets fail the job by name, unless gaps are allowed") {
  play(R"(
    kafka send 0 part0; $ALONE --stop-when-idle 0.1
    kafka send 0 part1; kafka expire 0 > earliest; kafka send 0 part2
    fails $ALONE --stop-when-idle 0.1 2> refused.log
    $ALONE --stop-when-idle 0.1 --allow-gaps > result 2> allowed.log)");
  const int earliest = std::stoi(read("earliest"));
  const Has gap{fmt::format("dropped the offsets 500 to {} of partition 0", earliest - 1)};
  CHECK(read("refused.log") == gap);
  CHECK(read("refused.log") == Has{"--allow-gaps"});
  CHECK(read("allowed.log") == gap);
  CHECK(read_json("result")["stream"]["lost_offsets"] == earliest - 500);
  CHECK(counts("m") == ids_in("part0 part2"));
}

TEST_CASE_FIXTURE(
    KafkaWorkspace,
    "a Kafka range that expires before its replay is skipped only if gaps are allowed") {
  play(R"(
    kafka send 1 part0; $ALONE --stop-when-idle 0.1
    start job $ALONE --checkpoint-every 1000
    kafka send 0 part1; await shows '"records_trained":1000,'
    kill -KILL $job; ends_with 137 job
    kafka expire 0; kafka send 1 part2
    fails $ALONE --stop-when-idle 0.1 2> refused.log
    $ALONE --stop-when-idle 0.1 --allow-gaps > result)");
  CHECK(read("refused.log") == Has{"partition 0"});
  CHECK(read("refused.log") == Has{"--allow-gaps"});
  CHECK(read_json("result")["stream"]["skipped_tasks"] >= 1);
  CHECK(counts("m") == ids_in("part0 part2"));
}

TEST_CASE_FIXTURE(KafkaWorkspace, "Kafka messages may be JSON or CSV, and a bad one is set aside") {
  const auto train_on = [&](const std::string& rows_of_awk, const std::string& flags) {
    play(fmt::format(R"(
      seq 300 | awk '{{ {} }}' > rows; echo '{{"open' >> rows; head -n 99 rows >> rows.more
      kafka send 0 rows; kafka send 0 rows.more
      troupe train --model lr --label click --train $TOPIC {} --stop-when-idle 0.1 \
        --set stream.first_records=100 --output m --json > result)",
                     rows_of_awk, flags));
  };
  SUBCASE("JSON") {
    train_on(R"(printf "{\"click\": %d, \"city\": \"c%d\"}\n", $1 % 2, $1 % 6)", "--format jsonl");
  }
  SUBCASE("CSV") {
    train_on(R"(printf "%d,c%d\n", $1 % 2, $1 % 6)", "--format csv --columns click,city");
  }
  CHECK(read_json("result")["records_trained"] == 399);
  CHECK(read("m/_bad_rows.txt") == Has{"\n{\"open\n"});
  CHECK(read_json("result")["bad_rows"] == 1);
}

}  // namespace troupe::test
