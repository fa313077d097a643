#include "runtime/data/stream/kafka_source.hpp"

#include <spdlog/spdlog.h>

#include <deque>

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/kafka/kafka_client.hpp"

namespace troupe {
namespace {

/// What the source knows about one partition.
class KafkaPartition {
 public:
  /// The first offset that no round has taken. It is absent until the partition has a mark.
  std::optional<int64_t> next;
  /// The partition had the offsets in [earliest, end) at the last look.
  int64_t earliest = 0;
  int64_t end = 0;

  int64_t first_waiting() const { return std::max(next.value_or(0), earliest); }
  int64_t waiting() const { return std::max<int64_t>(end - first_waiting(), 0); }

  void see(int64_t new_earliest, int64_t new_end, Time now) {
    earliest = new_earliest;
    end = new_end;
    if (!sightings_.empty() && sightings_.back().end >= end) return;
    if (sightings_.size() == kMaxSightings) halve_sightings();
    sightings_.push_back({end, now});
  }

  /// Returns when the oldest waiting offset was first seen, if one is waiting.
  std::optional<Time> waiting_since() {
    while (!sightings_.empty() && sightings_.front().end <= first_waiting()) sightings_.pop_front();
    return sightings_.empty() ? std::nullopt : std::optional(sightings_.front().time);
  }

 private:
  /// The offsets before `end` were there at `time`.
  struct Sighting {
    int64_t end = 0;
    Time time;
  };
  static constexpr size_t kMaxSightings = 256;

  /// Joins the sightings in pairs. A pair keeps its earlier time, so the lag is never understated.
  void halve_sightings() {
    for (size_t i = 0; i < kMaxSightings / 2; ++i)
      sightings_[i] = {sightings_[2 * i + 1].end, sightings_[2 * i].time};
    sightings_.resize(kMaxSightings / 2);
  }

  std::deque<Sighting> sightings_;
};

void keep_earlier_time(std::optional<Time>& earliest, std::optional<Time> time) {
  if (time && (!earliest || *time < *earliest)) earliest = time;
}

class KafkaSource final : public StreamSource {
 public:
  KafkaSource(const Host& host, const pb::Job& job, const std::vector<pb::StreamMark>& marks)
      : host_(host), stream_(job.stream()), topic_(parse_kafka_url(job.train(0))) {
    const std::string prefix = topic_.url() + "/";
    for (const pb::StreamMark& mark : marks) {
      if (!mark.name().starts_with(prefix)) continue;
      if (const auto id = parse_id(mark.name().substr(prefix.size())))
        partitions_[static_cast<int32_t>(*id)].next = mark.next_offset();
    }
  }

  StreamNews poll(RoundLimit limit) override {
    StreamNews news;
    news.fatal = look();
    if (news.fatal.empty()) news.fatal = find_missing_offsets();
    if (!news.fatal.empty()) return news;
    commit();
    if (limit.tasks > 0) take(limit, news);
    for (auto& [id, partition] : partitions_) {
      news.waiting_offsets += static_cast<uint64_t>(partition.waiting());
      keep_earlier_time(news.oldest_waiting, partition.waiting_since());
    }
    return news;
  }

  void release(const pb::StreamRound& round) override {
    for (const pb::Task& task : round.tasks()) {
      int64_t& end = released_[task.kafka().partition()];
      needs_commit_ = needs_commit_ || task.kafka().end() > end;
      end = std::max(end, task.kafka().end());
    }
    commit();
  }

 private:
  static constexpr int64_t kTaskOffsets = 50'000;
  /// A message's size is not known before it is read. This guess only sizes the rounds.
  static constexpr uint64_t kBytesPerOffset = 200;
  static constexpr std::chrono::seconds kBetweenListings{5};
  static constexpr std::chrono::seconds kBetweenFailedCommits{5};
  /// A broker that has just started may not know of a topic that exists.
  static constexpr std::chrono::seconds kUntilTopicIsGone{10};

  std::unique_ptr<KafkaClient> connect(const std::string& group = "") const {
    return std::make_unique<KafkaClient>(
        topic_, read_kafka_settings(host_.disk, stream_.kafka_config()), group);
  }

  /// Learns which offsets each partition has. Returns why the job must fail, if it must.
  std::string look() {
    if (!client_) client_ = connect();
    const Time now = host_.clock.now();
    // After any failure, the partitions are listed again.
    std::optional<Time> listed = std::exchange(listed_at_, std::nullopt);
    if (!listed || now - *listed >= kBetweenListings) {
      ids_ = client_->partitions();
      listed = now;
    }
    if (std::string gone = find_missing_partition(now); !gone.empty()) return gone;
    const KafkaOffsets earliest = client_->earliest_offsets(ids_);
    const KafkaOffsets ends = client_->end_offsets(ids_);
    for (const int32_t id : ids_) partitions_[id].see(earliest.at(id), ends.at(id), now);
    listed_at_ = listed;
    return "";
  }

  /// Throws if the topic or a partition is missing but may yet appear.
  std::string find_missing_partition(Time now) {
    const auto missing = std::ranges::find_if(partitions_, [&](const auto& known) {
      return !std::ranges::binary_search(ids_, known.first);
    });
    if (!ids_.empty() && missing == partitions_.end()) {
      missing_since_.reset();
      return "";
    }
    if (partitions_.empty())
      throw Error("{}: there is no such topic\n  create it, or check its name", topic_.url());
    const std::string what =
        fmt::format("{}: {} is gone", topic_.url(),
                    ids_.empty() ? "the topic" : fmt::format("partition {}", missing->first));
    if (!missing_since_) missing_since_ = now;
    if (now - *missing_since_ < kUntilTopicIsGone) throw Error("{}", what);
    return what + "\n  to go on with another topic, start a new job with --init-from";
  }

  /// Returns why the job cannot go on from its marks, or an empty string if it can.
  std::string find_missing_offsets() const {
    for (const auto& [id, partition] : partitions_) {
      if (!partition.next) continue;
      if (*partition.next > partition.end) {
        return fmt::format(
            "{}: partition {} ends at offset {}, but the job has reached offset {}\n  the topic "
            "has "
            "been made anew or has lost messages, so start a new job with --init-from",
            topic_.url(), id, partition.end, *partition.next);
      }
      if (*partition.next < partition.earliest && !stream_.allow_gaps())
        return describe_gap(id, partition) + "\n  to go on without them, pass --allow-gaps";
    }
    return "";
  }

  std::string describe_gap(int32_t id, const KafkaPartition& partition) const {
    return fmt::format(
        "{}: Kafka dropped the offsets {} to {} of partition {} before they were trained",
        topic_.url(), *partition.next, partition.earliest - 1, id);
  }

  void take(RoundLimit limit, StreamNews& news) {
    std::map<int32_t, std::optional<int64_t>> before;
    for (auto& [id, partition] : partitions_) {
      before[id] = partition.next;
      if (partition.next && *partition.next < partition.earliest) {
        spdlog::warn(describe_gap(id, partition));
        news.lost_offsets += static_cast<uint64_t>(partition.earliest - *partition.next);
      }
      // Even an empty partition gets a mark, so that a later gap in it is noticed.
      partition.next = partition.first_waiting();
    }
    cut_tasks(limit, news);
    for (const auto& [id, partition] : partitions_) {
      if (partition.next == before[id]) continue;
      pb::StreamMark& mark = news.marks.emplace_back();
      mark.set_name(fmt::format("{}/{}", topic_.url(), id));
      mark.set_next_offset(*partition.next);
    }
  }

  /// The partitions give one task each in turn, and the next round goes on where this one stopped.
  void cut_tasks(RoundLimit limit, StreamNews& news) {
    uint64_t bytes = 0;
    const auto has_room = [&] {
      const auto count = static_cast<uint32_t>(news.tasks.size());
      return count < limit.tasks &&
             (bytes < limit.bytes || count < std::max(limit.least_tasks, 1U));
    };
    for (size_t passed_over = 0; passed_over < ids_.size() && has_room();) {
      const int32_t id = ids_[turn_++ % ids_.size()];
      KafkaPartition& partition = partitions_[id];
      passed_over = partition.waiting() == 0 ? passed_over + 1 : 0;
      if (passed_over > 0) continue;
      keep_earlier_time(news.oldest_taken, partition.waiting_since());
      const int64_t end = *partition.next + std::min(partition.waiting(), kTaskOffsets);
      const pb::Task& task = *news.tasks.Add() = task_for(id, *partition.next, end);
      bytes += task.file_bytes();
      partition.next = end;
    }
  }

  pb::Task task_for(int32_t id, int64_t begin, int64_t end) const {
    pb::Task task;
    task.set_path(fmt::format("{}/{}@{}-{}", topic_.url(), id, begin, end - 1));
    task.set_file_bytes(kBytesPerOffset * static_cast<uint64_t>(end - begin));
    if (stream_.has_layout()) *task.mutable_layout() = stream_.layout();
    pb::KafkaRange& range = *task.mutable_kafka();
    range.set_brokers(topic_.brokers);
    range.set_topic(topic_.name);
    range.set_partition(id);
    range.set_begin(begin);
    range.set_end(end);
    if (!stream_.kafka_config().empty()) range.set_config_file(stream_.kafka_config());
    return task;
  }

  /// Tells Kafka which offsets have been released. Only monitors read them, so a failure must not
  /// keep rounds in the ledger. A later poll tries again.
  void commit() {
    if (!needs_commit_ || stream_.kafka_group().empty()) return;
    // After a look that failed, a commit would only wait in vain, and delay a job that is stopping.
    if (client_ && !listed_at_) return;
    if (commit_failed_at_ && host_.clock.now() - *commit_failed_at_ < kBetweenFailedCommits) return;
    try {
      if (!committer_) committer_ = connect(stream_.kafka_group());
      committer_->commit(released_);
      needs_commit_ = false;
      commit_failed_at_.reset();
    } catch (const Error& error) {
      if (!commit_failed_at_) {
        spdlog::warn("{}\n  training goes on, but monitors of the group {} will show too much lag",
                     error.what(), quote(stream_.kafka_group()));
      }
      committer_.reset();
      commit_failed_at_ = host_.clock.now();
    }
  }

  Host host_;
  pb::Stream stream_;
  KafkaTopic topic_;
  std::unique_ptr<KafkaClient> client_;
  /// The partitions that the brokers listed last, in rising order.
  std::vector<int32_t> ids_;
  std::optional<Time> listed_at_;
  std::optional<Time> missing_since_;
  std::map<int32_t, KafkaPartition> partitions_;
  size_t turn_ = 0;

  std::unique_ptr<KafkaClient> committer_;
  KafkaOffsets released_;
  bool needs_commit_ = false;
  std::optional<Time> commit_failed_at_;
};

}  // namespace

std::unique_ptr<StreamSource> make_kafka_source(const Host& host, const pb::Job& job,
                                                const std::vector<pb::StreamMark>& marks) {
  return std::make_unique<KafkaSource>(host, job, marks);
}

}  // namespace troupe
