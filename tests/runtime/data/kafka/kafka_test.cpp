#include "runtime/data/kafka/kafka.hpp"

#include "runtime/data/input/task_reader.hpp"
#include "runtime/data/kafka/kafka_settings.hpp"
#include "runtime/host/input_gone.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/kafka_mock.hpp"

namespace troupe::test {
namespace {

struct OneKafkaPartition : FakeHost {
  pb::KafkaRange range(int64_t begin, int64_t end) const {
    pb::KafkaRange range;
    range.set_brokers(kafka.brokers());
    range.set_topic("events");
    range.set_begin(begin);
    range.set_end(end);
    return range;
  }

  std::string read(int64_t begin, int64_t end, double patience = 30, std::stop_token stop = {}) {
    return open_kafka(disk, range(begin, end), Seconds(patience), std::move(stop))
        ->read_up_to(SIZE_MAX);
  }

  KafkaMock kafka{1};
};

}  // namespace

TEST_CASE("a Kafka URL names brokers and one topic") {
  const KafkaTopic topic = parse_kafka_url("kafka://a:1,[::1]:9092/my.topic-2");
  CHECK(topic.brokers == "a:1,[::1]:9092");
  CHECK(topic.name == "my.topic-2");
  for (const std::string rest :
       {"", "a:1", "a:1/", "a/t", ":1/t", "a:1,/t", "a:70000/t", "a:1/t/0"})
    CHECK(error_of([&] { parse_kafka_url("kafka://" + rest); }) == Has{"HOST:PORT/TOPIC"});
  const std::string refusal = error_of([] { parse_kafka_url("kafka://me:hunter2@a:1/t"); });
  CHECK(refusal == Has{"--kafka-config"});
  CHECK_FALSE(refusal == Has{"hunter2"});
}

TEST_CASE_FIXTURE(FakeHost, "a Kafka settings file is checked without showing its values") {
  disk.files["good"] = "# TLS\r\n security.protocol = SASL_SSL\r\n\nsasl.password=hunter2=#\n";
  const KafkaSettings settings = read_kafka_settings(disk, "good");
  CHECK(settings ==
        KafkaSettings{{"security.protocol", "SASL_SSL"}, {"sasl.password", "hunter2=#"}});
  CHECK(without_values("hunter2=# is wrong", settings) == "<sasl.password> is wrong");

  for (const auto& [line, reason] : KafkaSettings{
           {"hunter2", "bad:2: the line is not of the form name=value"},
           {"Xhunter2==", "not of the form"},
           {"security.protocol=hunter2", "does not take this value for security.protocol"},
           {"sasl.passwd=hunter2", "has no setting sasl.passwd"},
           {"sasl.jaas.config=hunter2", "differ from those of Java"},
           {"plugin.library.paths=hunter2", "would load or run code"},
           {"sasl.kerberos.kinit.cmd=hunter2", "would load or run code"},
           {"topic.auto.offset.reset=latest", "to train each record once"},
           {"group.id=hunter2", "--kafka-group"}}) {
    disk.files["bad"] = "\n" + line;
    const Has expected{reason};
    const std::string refusal = error_of([&] { check_kafka_config(disk, "bad"); });
    CHECK(refusal == expected);
    CHECK_FALSE(refusal == Has{"hunter2"});
  }
  CHECK(error_of([&] { check_kafka_config(disk, "absent"); }) == Has{"every node must have"});
}

TEST_CASE_FIXTURE(OneKafkaPartition, "a Kafka range gives its own messages, one in each line") {
  kafka.send(0, {"zero", "one\n", std::nullopt, "{\n3\n}", "four", "five"});
  CHECK(read(1, 5) == "one\n{ 3 }\nfour\n");
  // These reuse the client, which has already fetched other offsets.
  CHECK(read(0, 1) == "zero\n");
  CHECK(read(2, 3) == "");
  CHECK(read(5, 6) == "five\n");
}

TEST_CASE_FIXTURE(OneKafkaPartition,
                  "a Kafka range that has expired is gone, and never cut short") {
  kafka.send(0, {"zero", "one"});
  const int64_t earliest = kafka.expire(0);
  CHECK_THROWS_AS(read(0, earliest + 1), InputGone);
  CHECK(error_of([&] { read(0, 2); }) ==
        Has{"partition 0 no longer has all of the offsets 0 to 1"});
}

TEST_CASE_FIXTURE(OneKafkaPartition, "a Kafka reader waits for a broker, but not for ever") {
  kafka.send(0, {"zero"});
  CHECK(error_of([&] { read(0, 2, 0.2); }) == Has{"of partition 0 has not come in 0.2 seconds"});
  kafka.take_down();
  std::stop_source stop;
  stop.request_stop();
  CHECK(error_of([&] { read(0, 1, 600, stop.get_token()); }) == Has{"reading was stopped"});
  const auto waiting = open_kafka(disk, range(0, 1), Seconds(30), {});
  kafka.bring_up();
  CHECK(waiting->read_up_to(100) == "zero\n");
}

TEST_CASE_FIXTURE(OneKafkaPartition, "an odd Kafka message is one row, and affects no other") {
  const std::vector<std::string> rows{"\x1f\x8b\x08 is how gzip starts", "1,\"open", "0,b\""};
  kafka.send(0, {rows.begin(), rows.end()});
  pb::Input input;
  input.set_format("csv");
  pb::Task task;
  *task.mutable_kafka() = range(0, 3);
  task.mutable_layout()->set_delimiter(",");
  for (const char* name : {"label", "word"}) task.mutable_layout()->add_names(name);
  TaskReader reader(host, input, task, Labels::kRequired, kInOrder);
  std::vector<std::string> found;
  while (const auto line = reader.next_record()) found.emplace_back(line->text);
  CHECK(found == rows);
}

TEST_CASE_FIXTURE(FakeHost, "a task's file is gone if it is missing or has another size") {
  pb::Input input;
  input.set_format("libsvm");
  pb::Task task;
  task.set_path("data");
  task.set_file_bytes(6);
  CHECK_THROWS_AS(first_records(host, input, task), InputGone);
  disk.files["data"] = "1 1:1\n";
  CHECK(first_records(host, input, task).has_value());
  disk.files["data"] += "0 2:1\n";
  CHECK_THROWS_AS(first_records(host, input, task), InputGone);
}

}  // namespace troupe::test
