#include "runtime/job/first_records.hpp"

#include <absl/strings/str_split.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/find_layout.hpp"
#include "runtime/data/input/file_start.hpp"
#include "runtime/data/input/task_reader.hpp"
#include "runtime/data/kafka/kafka.hpp"
#include "runtime/data/stream/spool.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/job/describe_input.hpp"
#include "runtime/job/stream_request.hpp"

namespace troupe {
namespace {

/// A source that has given nothing for this long is quiet.
constexpr Seconds kQuietTime{2};
constexpr uint64_t kFirstRecordsBytes = 64 << 20;
constexpr size_t kMostFirstMessages = 65'536;

void pause_between_polls(const Clock& clock, Seconds time) {
  const Time start = clock.now();
  do {
    InterruptionCheck::poll();
    std::this_thread::sleep_for(std::min<Seconds>(time, kTimeBetweenChecks));
  } while (clock.now() - start < time);
}

/// A table's first line decides how all of it is read. So if most of the messages are JSON, this
/// drops the others, of which one might come first.
std::string without_odd_messages(const std::string& messages) {
  std::string json;
  for (const auto line : absl::StrSplit(messages, '\n')) {
    if (trim({line.data(), line.size()}).starts_with('{'))
      json.append(line.data(), line.size()) += '\n';
  }
  return 2 * std::ranges::count(json, '\n') > std::ranges::count(messages, '\n') ? json : messages;
}

}  // namespace

FirstRecords::FirstRecords(const Host& host, pb::Job request, const std::string& state)
    : host_(host),
      request_(std::move(request)),
      known_(known_input(host.disk, request_)),
      is_topic_(is_kafka_url(request_.train(0))) {
  // The source must not look into the files, whose format may not be known yet.
  pb::Job unresolved = request_;
  *unresolved.mutable_input() = without_format(request_.input());
  source_ = make_stream_source(host, unresolved, state, {});
}

bool FirstRecords::await() {
  const pb::Stream& stream = request_.stream();
  const bool needs_records = !request_.has_init_from() || is_topic_ || stream.spooled();
  const Seconds idle_limit(stream.has_idle_seconds() ? stream.idle_seconds() : INFINITY);
  const Time start = host_.clock.now();
  Time last_taken = start;
  Time last_busy = start;
  for (bool has_told = false;; pause_between_polls(host_.clock, Seconds(stream.poll_seconds()))) {
    const auto news = poll();
    if (news && is_topic_) copy_messages(news->tasks);
    for (int i = 0; news && !is_topic_ && i < news->tasks.size(); ++i) count_file(news->tasks[i]);
    const Time now = host_.clock.now();
    const bool is_busy = !news || !news->tasks.empty() || news->oldest_waiting.has_value();
    if (news && !news->tasks.empty()) last_taken = now;
    if (is_busy) last_busy = now;
    const bool is_quiet = now - last_taken >= kQuietTime;
    if (has_enough() || (records_ > 0 && is_quiet)) break;
    if (!needs_records && (!is_busy || is_quiet)) break;
    if (!is_busy && (news->ended || now - last_busy >= idle_limit)) break;
    if (now - start >= kQuietTime && !std::exchange(has_told, true))
      spdlog::info("waiting for the first records in {}", fmt::join(request_.train(), ", "));
  }
  if (is_topic_ && records_ > 0) write_messages();
  return records_ > 0 || !needs_records;
}

std::optional<StreamNews> FirstRecords::poll() {
  StreamNews news;
  try {
    news = source_->poll({static_cast<uint32_t>(most_files() - paths_.size()), kFirstRecordsBytes});
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    InterruptionCheck::poll();
    // A local folder that is missing at the start is most likely misspelt.
    if (!is_topic_ && !request_.input().has_storage()) throw;
    if (!failing_since_) {
      failing_since_ = host_.clock.now();
      spdlog::warn("{}\n  troupe tries again for {:g} s (--pipe-timeout)", error.what(),
                   request_.input().pipe_timeout_seconds());
    }
    if (host_.clock.now() - *failing_since_ > Seconds(request_.input().pipe_timeout_seconds()))
      throw;
    pause_between_polls(host_.clock, Seconds(1));
    return std::nullopt;
  }
  failing_since_.reset();
  if (!news.fatal.empty()) throw Error("{}", news.fatal);
  return news;
}

bool FirstRecords::has_enough() const {
  return records_ >= request_.stream().first_records() || paths_.size() >= most_files() ||
         messages_.size() >= kFirstRecordsBytes;
}

int FirstRecords::most_files() const {
  // Each look at a remote or piped file runs a command.
  const pb::Input& input = request_.input();
  return input.has_storage() || !input.pipe().empty() ? 8 : is_topic_ ? 64 : 1024;
}

void FirstRecords::count_file(const pb::Task& task) {
  if (task.begin() > 0) return;
  const uint64_t wanted = request_.stream().first_records();
  // Once there are enough records, it is only a question of whether the file has any.
  const uint64_t most = records_ < wanted ? wanted - records_ : 1;
  uint64_t count = 0;
  try {
    TaskReader reader(host_, without_format(known_), task, Labels::kRequired, kInOrder);
    std::optional<Line> line = reader.next_record();
    const bool is_text = reader.origin().header.empty() && reader.origin().description.empty();
    if (line && is_text && is_header_line(known_, line->text)) line = reader.next_record();
    while (line && ++count < most) line = reader.next_record();
  } catch (const Error& error) {
    InterruptionCheck::poll();
    return spdlog::warn("the columns are learned without this file: {}", error.what());
  }
  records_ += count;
  if (count > 0) *paths_.Add() = task.path();
}

void FirstRecords::copy_messages(const Tasks& tasks) {
  for (const pb::Task& task : tasks) {
    if (messages_.size() >= kFirstRecordsBytes) return;
    const Seconds patience(request_.input().pipe_timeout_seconds());
    const auto messages = open_kafka(host_.disk, task.kafka(), patience, {});
    std::string lines =
        take_lines(*messages, kMostFirstMessages / static_cast<size_t>(tasks.size()) + 1);
    lines.resize(lines.rfind('\n') + 1);
    records_ += static_cast<uint64_t>(std::ranges::count(lines, '\n'));
    messages_ += lines;
  }
}

void FirstRecords::write_messages() {
  messages_ = without_odd_messages(messages_);
  if (is_header_line(known_, std::string_view(messages_).substr(0, messages_.find('\n')))) {
    throw UsageError(
        "{}: its messages are not JSON, and a topic has no header\n  name their columns with "
        "--columns A,B, or pass another --format",
        request_.train(0));
  }
  const std::string path = join_path(scratch_.emplace().path(), "first-messages");
  host_.disk.create(path)->write(messages_);
  *paths_.Add() = path;
}

std::optional<pb::TableLayout> FirstRecords::layout(const pb::Input& input) const {
  if (!is_topic_ || !find_format(input.format()).is_table) return std::nullopt;
  const auto found = find_layout(input, Labels::kRequired, messages_);
  return found ? std::optional(found->layout) : std::nullopt;
}

}  // namespace troupe
