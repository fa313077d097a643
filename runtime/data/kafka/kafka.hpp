#pragma once

// This folder reads Kafka topics through librdkafka. troupe never joins a consumer group: the
// master decides which offsets each task has, and a reader fetches exactly those. A reader either
// delivers every message of its range that Kafka has, or throws. No header includes librdkafka's,
// and no message shows a value from the file of settings.

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "messages/plan.pb.h"
#include "runtime/host/clock.hpp"
#include "runtime/host/disk.hpp"

namespace troupe {

bool is_kafka_url(std::string_view path);

struct KafkaTopic {
  /// One or more HOST:PORT, with commas between.
  std::string brokers;
  std::string name;

  std::string url() const { return "kafka://" + brokers + "/" + name; }
};

/// Splits kafka://HOST:PORT/TOPIC. Throws a UsageError if `url` has another form.
KafkaTopic parse_kafka_url(std::string_view url);

/// Throws a UsageError if the file of librdkafka's settings cannot be used. It connects to nothing.
void check_kafka_config(Disk& disk, const std::string& path);

/// Returns the messages of `range`, as one line each. Reading throws InputGone if Kafka has dropped
/// the offsets, and an Error if no message comes for as long as `patience`.
std::unique_ptr<Source> open_kafka(Disk& disk, const pb::KafkaRange& range, Seconds patience,
                                   std::stop_token stop);

}  // namespace troupe
