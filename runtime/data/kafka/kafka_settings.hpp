#pragma once

#include <string>
#include <utility>
#include <vector>

#include "runtime/host/disk.hpp"

namespace troupe {

/// The settings of librdkafka that a user has given, as names and values in the file's order.
using KafkaSettings = std::vector<std::pair<std::string, std::string>>;

/// Reads a file of NAME=VALUE lines, or returns no settings if `path` is empty. Throws a UsageError
/// for a setting that librdkafka rejects, that troupe must make itself, or that would run code.
KafkaSettings read_kafka_settings(Disk& disk, const std::string& path);

/// Returns a message of librdkafka's with each setting's value replaced by its name.
std::string without_values(const std::string& message, const KafkaSettings& settings);

}  // namespace troupe
