#include "runtime/data/kafka/kafka.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/kafka/kafka_client.hpp"
#include "runtime/host/input_gone.hpp"
#include "runtime/host/interruption.hpp"

namespace troupe {
namespace {

constexpr std::string_view kKafkaScheme = "kafka://";

bool is_kafka_name(std::string_view name, std::string_view punctuation) {
  return !name.empty() && std::ranges::all_of(name, [&](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) ||
           punctuation.find(c) != std::string_view::npos;
  });
}

bool is_broker_address(const std::string& address) {
  const size_t colon = address.rfind(':');
  if (colon == std::string::npos) return false;
  const uint64_t port = parse_id(address.substr(colon + 1)).value_or(0);
  return is_kafka_name(address.substr(0, colon), "._-[]:") && port > 0 && port <= UINT16_MAX;
}

/// The clients that have finished a task. Connecting takes longer than reading a small task, so all
/// the readers of a process share them. Thread-safe.
class IdleKafkaClients {
 public:
  static IdleKafkaClients& shared() {
    // It is never destroyed, so that a process does not wait for a broker as it exits.
    static auto* const clients = new IdleKafkaClients;
    return *clients;
  }

  std::unique_ptr<KafkaClient> take(KafkaTopic topic, KafkaSettings settings) {
    {
      const std::lock_guard lock(mutex_);
      const auto found = std::ranges::find_if(
          clients_, [&](const auto& client) { return client->is_for(topic, settings); });
      if (found != clients_.end()) {
        std::unique_ptr<KafkaClient> client = std::move(*found);
        clients_.erase(found);
        return client;
      }
    }
    return std::make_unique<KafkaClient>(std::move(topic), std::move(settings));
  }

  void give_back(std::unique_ptr<KafkaClient> client) {
    client->stop_fetching();
    // The oldest client is destroyed after the lock has been released.
    std::unique_ptr<KafkaClient> oldest;
    const std::lock_guard lock(mutex_);
    clients_.insert(clients_.begin(), std::move(client));
    if (clients_.size() <= kMaxClients) return;
    oldest = std::move(clients_.back());
    clients_.pop_back();
  }

 private:
  static constexpr size_t kMaxClients = 8;

  std::mutex mutex_;
  /// The one that was used last comes first.
  std::vector<std::unique_ptr<KafkaClient>> clients_;
};

/// The messages of one range of offsets, as lines.
class KafkaLines final : public Source {
 public:
  KafkaLines(KafkaSettings settings, const pb::KafkaRange& range, Seconds patience,
             std::stop_token stop)
      : range_(range), patience_(patience), stop_(std::move(stop)), next_(range.begin()) {
    if (next_ >= range_.end()) return;
    client_ = IdleKafkaClients::shared().take(topic(), std::move(settings));
    client_->start_fetching(range_.partition(), next_);
  }

  size_t read(std::span<char> buffer) override {
    if (position_ == lines_.size()) fetch_lines();
    const size_t count = lines_.copy(buffer.data(), buffer.size(), position_);
    position_ += count;
    return count;
  }

 private:
  using Kind = KafkaClient::Fetched::Kind;
  static constexpr size_t kPieceBytes = size_t{64} << 10;

  KafkaTopic topic() const { return {range_.brokers(), range_.topic()}; }

  /// Replaces `lines_` with the next ones. They are empty only at the end of the range.
  void fetch_lines() {
    lines_.clear();
    position_ = 0;
    std::optional<Time> waiting_since;
    while (next_ < range_.end() && lines_.size() < kPieceBytes) {
      const int64_t before = next_;
      take(client_->fetch(kTimeBetweenChecks));
      if (next_ > before) {
        waiting_since.reset();
      } else {
        if (!waiting_since) waiting_since = clock_.now();
        check_wait(*waiting_since);
      }
    }
    // A client whose reading failed or was abandoned is not used again.
    if (next_ >= range_.end() && client_) IdleKafkaClients::shared().give_back(std::move(client_));
  }

  void take(const KafkaClient::Fetched& fetched) {
    if (fetched.kind == Kind::kOutOfRange) {
      throw InputGone("{}: partition {} no longer has all of the offsets {} to {}", topic().url(),
                      range_.partition(), next_, range_.end() - 1);
    }
    // Compaction and the markers of transactions leave offsets that have no message. So the range
    // may also end with a later message, or with the end of the partition.
    if (fetched.kind == Kind::kEndOfPartition) next_ = std::max(next_, fetched.offset);
    if (fetched.kind != Kind::kMessage || fetched.offset < next_) return;
    next_ = fetched.offset + 1;
    if (fetched.offset < range_.end() && fetched.value) add_line(*fetched.value);
  }

  void add_line(std::string_view message) {
    if (message.ends_with('\n')) message.remove_suffix(1);
    const size_t start = lines_.size();
    lines_ += message;
    for (size_t at = lines_.find('\n', start); at != std::string::npos; at = lines_.find('\n', at))
      lines_[at] = ' ';
    lines_ += '\n';
  }

  void check_wait(Time since) const {
    InterruptionCheck::poll();
    if (stop_.stop_requested()) throw Error("{}: reading was stopped", topic().url());
    if (clock_.now() - since < patience_) return;
    throw Error(
        "{}: offset {} of partition {} has not come in {:g} seconds{}\n  to wait longer for a "
        "broker, pass --pipe-timeout SECONDS",
        topic().url(), next_, range_.partition(), patience_.count(), client_->last_trouble());
  }

  pb::KafkaRange range_;
  Seconds patience_;
  std::stop_token stop_;
  SteadyClock clock_;
  std::unique_ptr<KafkaClient> client_;
  /// The first offset that may still bring a message.
  int64_t next_;
  std::string lines_;
  size_t position_ = 0;
};

}  // namespace

bool is_kafka_url(std::string_view path) { return path.starts_with(kKafkaScheme); }

KafkaTopic parse_kafka_url(std::string_view url) {
  const std::string rest(is_kafka_url(url) ? url.substr(kKafkaScheme.size()) : "");
  if (rest.find('@') != std::string::npos) {
    throw UsageError(
        "a kafka:// URL cannot hold a user or a password\n  put them in a file, and pass "
        "--kafka-config FILE");
  }
  const size_t slash = rest.find('/');
  KafkaTopic topic{rest.substr(0, slash), slash == std::string::npos ? "" : rest.substr(slash + 1)};
  const std::vector<std::string> brokers = absl::StrSplit(topic.brokers, ',');
  if (is_kafka_name(topic.name, "._-") && std::ranges::all_of(brokers, is_broker_address))
    return topic;
  throw UsageError(
      "{} does not name a Kafka topic\n  write kafka://HOST:PORT/TOPIC, with commas between "
      "several HOST:PORT",
      quote(url));
}

void check_kafka_config(Disk& disk, const std::string& path) { read_kafka_settings(disk, path); }

std::unique_ptr<Source> open_kafka(Disk& disk, const pb::KafkaRange& range, Seconds patience,
                                   std::stop_token stop) {
  return std::make_unique<KafkaLines>(read_kafka_settings(disk, range.config_file()), range,
                                      patience, std::move(stop));
}

}  // namespace troupe
