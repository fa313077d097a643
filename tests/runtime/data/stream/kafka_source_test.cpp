#include "runtime/data/stream/kafka_source.hpp"

#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/kafka_mock.hpp"

namespace troupe::test {
namespace {

struct TwoKafkaPartitions : FakeHost {
  static constexpr RoundLimit kAll{100, UINT64_MAX};

  TwoKafkaPartitions() { settings.add_train(kafka.url()); }

  void send(int partition, size_t count) {
    kafka.send(partition, std::vector<KafkaMock::Value>(count, "1"));
  }

  /// Makes the source anew, from marks with these offsets for the first partitions.
  void start(const std::vector<int64_t>& offsets = {}) {
    std::vector<pb::StreamMark> marks(offsets.size());
    for (size_t i = 0; i < marks.size(); ++i) {
      marks[i].set_name(fmt::format("{}/{}", kafka.url(), i));
      marks[i].set_next_offset(offsets[i]);
    }
    source = make_kafka_source(host, settings, marks);
  }

  static std::string ranges_of(const StreamNews& news) {
    std::string text;
    for (const pb::Task& task : news.tasks) {
      const pb::KafkaRange& range = task.kafka();
      text += fmt::format("{}:[{},{}) ", range.partition(), range.begin(), range.end());
    }
    return text;
  }

  static pb::StreamRound round_of(const StreamNews& news) {
    pb::StreamRound round;
    for (const pb::Task& task : news.tasks) *round.add_tasks() = task;
    return round;
  }

  KafkaMock kafka{2};
  pb::Job settings;
  std::unique_ptr<StreamSource> source;
};

}  // namespace

TEST_CASE_FIXTURE(TwoKafkaPartitions,
                  "Kafka partitions take turns, and each offset is taken once") {
  send(0, 60'000);
  send(1, 3);
  start();
  const Time first_seen = clock.now();
  const StreamNews look = source->poll({});
  CHECK(look.tasks.empty());
  CHECK(look.waiting_offsets == 60'003);

  clock.advance(std::chrono::seconds(1));
  send(1, 2);
  const StreamNews first = source->poll({.tasks = 100, .bytes = 1});
  CHECK(ranges_of(first) == "0:[0,50000) ");
  CHECK(first.waiting_offsets == 10'005);
  CHECK(first.oldest_waiting == first_seen);
  CHECK(ranges_of(source->poll(kAll)) == "1:[0,5) 0:[50000,60000) ");

  const StreamNews idle = source->poll(kAll);
  CHECK((idle.tasks.empty() && idle.marks.empty() && !idle.oldest_waiting));
  send(1, 1);
  const StreamNews last = source->poll(kAll);
  CHECK(last.oldest_taken == clock.now());
  source = make_kafka_source(host, settings, {first.marks.at(0), last.marks.at(0)});
  CHECK(ranges_of(source->poll(kAll)) == "0:[50000,60000) ");
}

TEST_CASE_FIXTURE(TwoKafkaPartitions,
                  "a Kafka partition with no mark starts at its earliest offset") {
  send(0, 5);
  const int64_t earliest = kafka.expire(1);
  REQUIRE(earliest > 0);
  start({2});
  CHECK(ranges_of(source->poll(kAll)) == fmt::format("0:[2,5) 1:[{},7) ", earliest));
}

TEST_CASE_FIXTURE(TwoKafkaPartitions, "a Kafka source passes over expired offsets only if it may") {
  send(0, 5);
  const int64_t earliest = kafka.expire(0);
  start({2, 0});
  CHECK(source->poll(kAll).fatal ==
        Has{fmt::format("dropped the offsets 2 to {} of partition 0", earliest - 1)});

  settings.mutable_stream()->set_allow_gaps(true);
  start({2, 0});
  CHECK(source->poll({}).lost_offsets == 0);
  const StreamNews news = source->poll(kAll);
  CHECK(news.lost_offsets == earliest - 2);
  CHECK(ranges_of(news) == fmt::format("0:[{},12) ", earliest));
  CHECK(source->poll(kAll).lost_offsets == 0);
}

TEST_CASE_FIXTURE(TwoKafkaPartitions, "a Kafka topic that has shrunk or is gone fails the job") {
  send(0, 5);
  start({6, 0});
  CHECK(source->poll(kAll).fatal == Has{"ends at offset 5, but the job has reached offset 6"});

  kafka.hide_topic();
  start();
  CHECK(error_of([&] { source->poll(kAll); }) == Has{"there is no such topic"});
  start({5, 0});
  CHECK(error_of([&] { source->poll(kAll); }) == Has{"the topic is gone"});
  clock.advance(std::chrono::minutes(1));
  CHECK(source->poll(kAll).fatal == Has{"the topic is gone"});
}

TEST_CASE_FIXTURE(TwoKafkaPartitions, "a Kafka source commits what is released, and retries") {
  send(0, 5);
  settings.mutable_stream()->set_kafka_group("watchers");
  start();
  const pb::StreamRound first = round_of(source->poll(kAll));
  send(0, 2);
  const pb::StreamRound second = round_of(source->poll(kAll));
  CHECK(kafka.committed("watchers") == std::vector<int64_t>{-1, -1});

  kafka.refuse_commit();
  source->release(first);
  CHECK(kafka.committed("watchers") == std::vector<int64_t>{-1, -1});
  clock.advance(std::chrono::minutes(1));
  source->poll({});
  CHECK(kafka.committed("watchers") == std::vector<int64_t>{5, -1});
  source->release(second);
  source->release(first);
  CHECK(kafka.committed("watchers") == std::vector<int64_t>{7, -1});
}

}  // namespace troupe::test
