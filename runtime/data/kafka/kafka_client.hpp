#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "runtime/data/kafka/kafka.hpp"
#include "runtime/data/kafka/kafka_settings.hpp"

struct rd_kafka_s;
struct rd_kafka_topic_s;

namespace troupe {

/// An offset for each of some partitions.
using KafkaOffsets = std::map<int32_t, int64_t>;

/// One librdkafka consumer of one topic. It connects when it has to, and reconnects by itself. A
/// call throws an Error if the brokers do not answer in a few seconds. Not thread-safe.
class KafkaClient {
 public:
  /// Only a client that has a `group` can commit.
  KafkaClient(KafkaTopic topic, KafkaSettings settings, const std::string& group = "");
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;
  ~KafkaClient();

  bool is_for(const KafkaTopic& topic, const KafkaSettings& settings) const {
    return topic.url() == topic_.url() && settings == settings_;
  }

  /// Returns the topic's partitions, or none if the brokers say that there is no such topic.
  std::vector<int32_t> partitions();
  /// Returns the first offset that each of `partitions` still has.
  KafkaOffsets earliest_offsets(const std::vector<int32_t>& partitions);
  /// Returns the offset after the last message that can be read from each of `partitions`.
  KafkaOffsets end_offsets(const std::vector<int32_t>& partitions);
  void commit(const KafkaOffsets& offsets);

  /// What `fetch` has found.
  struct Fetched {
    enum class Kind { kNothing, kMessage, kEndOfPartition, kOutOfRange };
    Kind kind = Kind::kNothing;
    /// The message's offset, or the one at which the partition ends.
    int64_t offset = 0;
    /// The message's value, unless that is null. It is valid until the next call to the client.
    std::optional<std::string_view> value = {};
  };
  /// Starts to fetch one partition in the background. A client fetches only one at a time.
  void start_fetching(int32_t partition, int64_t offset);
  /// Returns the next thing that has been fetched. It does not throw during an outage, but does if
  /// a message cannot be read.
  Fetched fetch(std::chrono::milliseconds wait);
  void stop_fetching();

  /// Returns a line to append to a message, with the reason why a connection last failed. It is
  /// empty if none has failed since the last answer.
  std::string last_trouble() const;

 private:
  static void note_log_line(const rd_kafka_s* handle, int level, const char* facility,
                            const char* text);
  void set_trouble(std::string trouble);
  KafkaOffsets offsets_at(const std::vector<int32_t>& partitions, int64_t place);
  /// Throws unless `code`, which is one of librdkafka's, means success.
  void check(int code, std::string_view action) const;

  KafkaTopic topic_;
  KafkaSettings settings_;
  /// librdkafka's threads write `trouble_`.
  mutable std::mutex mutex_;
  std::string trouble_;
  std::unique_ptr<rd_kafka_s, void (*)(rd_kafka_s*)> handle_;
  std::unique_ptr<rd_kafka_topic_s, void (*)(rd_kafka_topic_s*)> topic_handle_;
  /// The message that `fetch` returned last.
  std::unique_ptr<void, void (*)(void*)> message_;
  std::optional<int32_t> fetching_;
};

}  // namespace troupe
