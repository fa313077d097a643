#include "runtime/data/kafka/kafka_client.hpp"

#include <librdkafka/rdkafka.h>

#include <array>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

constexpr int kKafkaAnswerMilliseconds = 2500;

template <class T>
using KafkaOwned = std::unique_ptr<T, void (*)(T*)>;

/// Returns all of a client's settings. A later one replaces an earlier one.
KafkaSettings all_kafka_settings(const KafkaTopic& topic, const KafkaSettings& given,
                                 const std::string& group) {
  KafkaSettings all{{"client.id", "troupe"},
                    {"check.crcs", "true"},
                    {"fetch.wait.max.ms", "50"},
                    {"reconnect.backoff.max.ms", "1000"},
                    {"socket.keepalive.enable", "true"},
                    {"socket.nagle.disable", "true"},
                    // librdkafka pauses for up to a second when its queue is full. So the queue has
                    // room for a usual task, and for little more.
                    {"queued.min.messages", "50000"},
                    {"queued.max.messages.kbytes", "32768"}};
  all.insert(all.end(), given.begin(), given.end());
  all.insert(all.end(), {{"bootstrap.servers", topic.brokers},
                         {"allow.auto.create.topics", "false"},
                         {"auto.offset.reset", "error"},
                         {"enable.auto.commit", "false"},
                         {"enable.auto.offset.store", "false"},
                         {"enable.partition.eof", "true"},
                         {"log.queue", "false"},
                         {"log.thread.name", "false"},
                         {"statistics.interval.ms", "0"},
                         // Otherwise librdkafka runs kinit, with settings pasted into the command.
                         {"sasl.kerberos.min.time.before.relogin", "0"}});
  if (group.empty()) return all;
  // The client has no session. This timeout limits how long a commit can delay its destruction.
  all.insert(all.end(), {{"group.id", group}, {"session.timeout.ms", "2000"}});
  return all;
}

KafkaOwned<rd_kafka_topic_partition_list_t> as_partition_list(const std::string& topic,
                                                              const KafkaOffsets& offsets) {
  KafkaOwned<rd_kafka_topic_partition_list_t> list(
      rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())),
      rd_kafka_topic_partition_list_destroy);
  for (const auto& [partition, offset] : offsets)
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = offset;
  return list;
}

/// Whether librdkafka will fetch the same offset again by itself after this error.
bool is_kafka_outage(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT ||
         code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION || code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
         code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
         code == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE ||
         code == RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT;
}

}  // namespace

KafkaClient::KafkaClient(KafkaTopic topic, KafkaSettings settings, const std::string& group)
    : topic_(std::move(topic)),
      settings_(std::move(settings)),
      handle_(nullptr,
              [](rd_kafka_t* handle) {
                rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
              }),
      topic_handle_(nullptr, rd_kafka_topic_destroy),
      message_(nullptr, [](void* message) {
        rd_kafka_message_destroy(static_cast<rd_kafka_message_t*>(message));
      }) {
  KafkaOwned<rd_kafka_conf_t> conf(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  std::array<char, 512> why{};
  for (const auto& [name, value] : all_kafka_settings(topic_, settings_, group)) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), why.data(), why.size()) !=
        RD_KAFKA_CONF_OK)
      throw UsageError("librdkafka {} rejects the setting {}", rd_kafka_version_str(), name);
  }
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), note_log_line);
  handle_.reset(rd_kafka_new(RD_KAFKA_CONSUMER, conf.get(), why.data(), why.size()));
  if (!handle_) {
    throw UsageError("{}: librdkafka cannot start: {}\n  check the file of --kafka-config",
                     topic_.url(), without_values(why.data(), settings_));
  }
  // The handle owns the settings now.
  std::ignore = conf.release();
  topic_handle_.reset(rd_kafka_topic_new(handle_.get(), topic_.name.c_str(), nullptr));
  if (!topic_handle_) check(rd_kafka_last_error(), "open the topic");
}

KafkaClient::~KafkaClient() { stop_fetching(); }

void KafkaClient::note_log_line(const rd_kafka_s* handle, int /*level*/, const char* facility,
                                const char* text) {
  if (handle != nullptr && std::string_view(facility) == "FAIL")
    static_cast<KafkaClient*>(rd_kafka_opaque(handle))->set_trouble(text);
}

void KafkaClient::set_trouble(std::string trouble) {
  const std::lock_guard lock(mutex_);
  trouble_ = std::move(trouble);
}

std::string KafkaClient::last_trouble() const {
  const std::lock_guard lock(mutex_);
  return trouble_.empty() ? "" : "\n  " + without_values(trouble_, settings_);
}

void KafkaClient::check(int code, std::string_view action) const {
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  throw Error("{}: cannot {} ({}){}", topic_.url(), action,
              rd_kafka_err2str(static_cast<rd_kafka_resp_err_t>(code)), last_trouble());
}

std::vector<int32_t> KafkaClient::partitions() {
  const rd_kafka_metadata_t* answer = nullptr;
  check(rd_kafka_metadata(handle_.get(), 0, topic_handle_.get(), &answer, kKafkaAnswerMilliseconds),
        "reach the brokers");
  const KafkaOwned<const rd_kafka_metadata_t> metadata(answer, rd_kafka_metadata_destroy);
  set_trouble("");
  std::vector<int32_t> ids;
  if (metadata->topic_cnt == 0) return ids;
  const rd_kafka_metadata_topic& topic = *metadata->topics;
  if (topic.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return ids;
  check(topic.err, "list the partitions");
  ids.reserve(static_cast<size_t>(topic.partition_cnt));
  for (int i = 0; i < topic.partition_cnt; ++i) ids.push_back(topic.partitions[i].id);
  std::ranges::sort(ids);
  return ids;
}

KafkaOffsets KafkaClient::earliest_offsets(const std::vector<int32_t>& partitions) {
  return offsets_at(partitions, RD_KAFKA_OFFSET_BEGINNING);
}

KafkaOffsets KafkaClient::end_offsets(const std::vector<int32_t>& partitions) {
  return offsets_at(partitions, RD_KAFKA_OFFSET_END);
}

KafkaOffsets KafkaClient::offsets_at(const std::vector<int32_t>& partitions, int64_t place) {
  KafkaOffsets offsets;
  for (const int32_t partition : partitions) offsets[partition] = place;
  // Kafka's protocol takes the two ends of a partition as special times. Asking for those needs one
  // request to each broker, where asking for watermarks would need two for each partition.
  const auto list = as_partition_list(topic_.name, offsets);
  check(rd_kafka_offsets_for_times(handle_.get(), list.get(), kKafkaAnswerMilliseconds),
        "get the offsets");
  for (const rd_kafka_topic_partition_t& answer : std::span(list->elems, offsets.size())) {
    const bool is_unanswered = answer.err == RD_KAFKA_RESP_ERR_NO_ERROR && answer.offset < 0;
    check(is_unanswered ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : answer.err,
          fmt::format("get the offsets of partition {}", answer.partition));
    offsets[answer.partition] = answer.offset;
  }
  return offsets;
}

void KafkaClient::commit(const KafkaOffsets& offsets) {
  constexpr std::string_view kAction = "commit the offsets";
  const KafkaOwned<rd_kafka_queue_t> queue(rd_kafka_queue_new(handle_.get()),
                                           rd_kafka_queue_destroy);
  check(rd_kafka_commit_queue(handle_.get(), as_partition_list(topic_.name, offsets).get(),
                              queue.get(), nullptr, nullptr),
        kAction);
  const KafkaOwned<rd_kafka_event_t> answer(
      rd_kafka_queue_poll(queue.get(), kKafkaAnswerMilliseconds), rd_kafka_event_destroy);
  check(answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT, kAction);
  const rd_kafka_topic_partition_list_t* list = rd_kafka_event_topic_partition_list(answer.get());
  for (int i = 0; list != nullptr && i < list->cnt; ++i) check(list->elems[i].err, kAction);
}

void KafkaClient::start_fetching(int32_t partition, int64_t offset) {
  stop_fetching();
  // Unlike `rd_kafka_assign`, this needs no consumer group, and so no permission to use one.
  if (rd_kafka_consume_start(topic_handle_.get(), partition, offset) != 0)
    check(rd_kafka_last_error(), "start reading");
  fetching_ = partition;
}

KafkaClient::Fetched KafkaClient::fetch(std::chrono::milliseconds wait) {
  rd_kafka_message_t* message =
      rd_kafka_consume(topic_handle_.get(), *fetching_, static_cast<int>(wait.count()));
  message_.reset(message);
  if (message == nullptr) return {};
  if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
    Fetched fetched{Fetched::Kind::kMessage, message->offset};
    if (message->payload != nullptr)
      fetched.value.emplace(static_cast<const char*>(message->payload), message->len);
    return fetched;
  }
  if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
    return {Fetched::Kind::kEndOfPartition, message->offset};
  if (message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) return {Fetched::Kind::kOutOfRange};
  set_trouble(rd_kafka_message_errstr(message));
  // After another error, such as a wrong checksum, librdkafka may go on with later messages.
  if (!is_kafka_outage(message->err))
    check(message->err, fmt::format("read partition {}", *fetching_));
  return {};
}

void KafkaClient::stop_fetching() {
  message_.reset();
  if (fetching_) rd_kafka_consume_stop(topic_handle_.get(), *fetching_);
  fetching_.reset();
}

}  // namespace troupe
