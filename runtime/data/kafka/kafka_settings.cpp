#include "runtime/data/kafka/kafka_settings.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <librdkafka/rdkafka.h>

#include <array>

#include "runtime/base/error.hpp"
#include "runtime/base/tokens.hpp"

namespace troupe {
namespace {

struct RefusedSetting {
  /// The start of the setting's name.
  std::string_view prefix;
  std::string_view reason;
};

constexpr std::string_view kRunsCode = "it would load or run code";
constexpr std::string_view kKeepsCountsExact = "troupe sets it, to train each record once";
constexpr std::string_view kIsInUrl = "the brokers are those in the kafka:// URL";

constexpr auto kRefusedSettings = std::to_array<RefusedSetting>({
    {"plugin.library.paths", kRunsCode},
    {"ssl.engine.", kRunsCode},
    {"ssl.providers", kRunsCode},
    {"sasl.kerberos.kinit.cmd", kRunsCode},
    {"sasl.kerberos.min.time.before.relogin", "troupe never runs kinit, so run that yourself"},
    {"bootstrap.servers", kIsInUrl},
    {"metadata.broker.list", kIsInUrl},
    {"test.mock.", kIsInUrl},
    {"group.", "troupe joins no group, and --kafka-group names the one that it commits to"},
    {"allow.auto.create.topics", "troupe never creates a topic"},
    {"auto.commit.", kKeepsCountsExact},
    {"auto.offset.reset", kKeepsCountsExact},
    {"enable.auto.", kKeepsCountsExact},
    {"enable.partition.eof", kKeepsCountsExact},
    {"offset.store.", kKeepsCountsExact},
});

/// Returns why the setting cannot be used, or an empty string if it can.
std::string objection_to_setting(const std::string& name, const std::string& value) {
  // librdkafka also takes a topic's settings with this prefix.
  const std::string plain = name.starts_with("topic.") ? name.substr(6) : name;
  for (const RefusedSetting& refused : kRefusedSettings) {
    if (plain.starts_with(refused.prefix))
      return fmt::format("{} may not be set, because {}\n  remove the line", name, refused.reason);
  }
  const std::unique_ptr<rd_kafka_conf_t, decltype(&rd_kafka_conf_destroy)> trial(
      rd_kafka_conf_new(), rd_kafka_conf_destroy);
  // librdkafka's own explanation would show the value.
  std::array<char, 512> unused{};
  const rd_kafka_conf_res_t result =
      rd_kafka_conf_set(trial.get(), name.c_str(), value.c_str(), unused.data(), unused.size());
  if (result == RD_KAFKA_CONF_OK) return "";
  return fmt::format(
      "librdkafka {} {} {}\n  its CONFIGURATION.md lists the settings, some of which differ from "
      "those of Java's client",
      rd_kafka_version_str(),
      result == RD_KAFKA_CONF_UNKNOWN ? "has no setting" : "does not take this value for", name);
}

}  // namespace

KafkaSettings read_kafka_settings(Disk& disk, const std::string& path) {
  KafkaSettings settings;
  if (path.empty()) return settings;
  if (!disk.info(path)) {
    throw UsageError("{}: there is no such file\n  every node must have the file of --kafka-config",
                     path);
  }
  const std::vector<std::string> lines = absl::StrSplit(read_small_file(disk, path, 1), '\n');
  for (size_t number = 1; number <= lines.size(); ++number) {
    const std::string_view line = trim(lines[number - 1]);
    if (line.empty() || line.starts_with('#')) continue;
    const size_t equals = line.find('=');
    std::string name(trim(line.substr(0, equals)));
    // Any other line may be part of a secret, so it is not shown.
    if (equals == std::string_view::npos || name.empty() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._") != std::string::npos)
      throw UsageError("{}:{}: the line is not of the form name=value", path, number);
    std::string value(trim(line.substr(equals + 1)));
    if (const std::string objection = objection_to_setting(name, value); !objection.empty())
      throw UsageError("{}:{}: {}", path, number, objection);
    settings.emplace_back(std::move(name), std::move(value));
  }
  return settings;
}

std::string without_values(const std::string& message, const KafkaSettings& settings) {
  KafkaSettings replacements;
  for (const auto& [name, value] : settings) {
    // A shorter value would match parts of ordinary words and addresses.
    if (value.size() >= 4) replacements.emplace_back(value, "<" + name + ">");
  }
  return absl::StrReplaceAll(message, replacements);
}

}  // namespace troupe
