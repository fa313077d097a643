#include "runtime/data/stream/folder_source.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/data/input/split_file.hpp"

namespace troupe {
namespace {

/// The pause between two listings is this many times as long as the last one took.
constexpr int kPausePerListing = 4;
constexpr std::chrono::seconds kLeastRemotePause{2};
/// A round takes no more files once it has spent this long on cutting them.
constexpr std::chrono::seconds kTimeToCutFiles{2};
constexpr uint64_t kMostChangeWarnings = 10;
constexpr uint64_t kTrainedListBytes = 1 << 20;

bool is_same_content(const pb::Task& one, const pb::Task& other) {
  return one.file_bytes() == other.file_bytes() && one.stamp() == other.stamp();
}

bool is_as_marked(const pb::Task& file, const pb::StreamMark& mark) {
  return file.file_bytes() == mark.bytes() && file.stamp() == mark.stamp();
}

pb::StreamMark mark_of_file(const pb::Task& file) {
  pb::StreamMark mark;
  mark.set_name(file.path());
  mark.set_bytes(file.file_bytes());
  mark.set_stamp(file.stamp());
  return mark;
}

/// Returns a task of each file of `round` that was read to its end, by the file's path.
std::map<std::string, const pb::Task*> fully_read_files(const pb::StreamRound& round) {
  std::map<std::string, const pb::Task*> files;
  for (const pb::Task& task : round.tasks()) files[task.path()] = &task;
  for (const uint32_t task : round.skipped()) {
    if (std::cmp_less(task, round.tasks_size()))
      files.erase(round.tasks(static_cast<int>(task)).path());
  }
  return files;
}

}  // namespace

FolderSource::FolderSource(const Host& host, pb::Job job, std::string state,
                           std::vector<pb::StreamMark> marks)
    : host_(host), job_(std::move(job)), state_(std::move(state)) {
  for (pb::StreamMark& mark : marks) {
    Taken& taken = taken_[mark.name()];
    taken.mark = std::move(mark);
  }
}

StreamNews FolderSource::poll(RoundLimit limit) {
  if (host_.clock.now() >= next_listing_) list();
  StreamNews news;
  if (limit.tasks > 0) take(limit, news);
  for (const auto& [path, arrival] : new_files_) {
    if (arrival.state == NewFile::State::kNoRecords) continue;
    ++news.waiting_files;
    news.waiting_bytes += arrival.whole.file_bytes();
    news.oldest_waiting = std::min(news.oldest_waiting.value_or(Time::max()), arrival.first_seen);
  }
  for (const std::string& path : std::exchange(unreported_, {})) {
    const auto taken = taken_.find(path);
    taken == taken_.end() ? news.forgotten.push_back(path)
                          : news.marks.push_back(taken->second.mark);
  }
  news.changed_files = std::exchange(changed_files_, 0);
  news.ended = has_end_marker_ && news.tasks.empty() && news.waiting_files == 0;
  return news;
}

void FolderSource::list() {
  const Time began = host_.clock.now();
  // The marker is written last, so a listing that begins after it has every file.
  const bool has_end_marker =
      job_.stream().spooled() && host_.disk.info(join_path(job_.train(0), kSpoolEndMarker));
  const WatchedFiles files = list_watched_files(host_, job_, state_);
  const Time now = host_.clock.now();
  has_end_marker_ = has_end_marker;
  next_listing_ = now + kPausePerListing * (now - began);
  if (job_.input().has_storage()) next_listing_ = std::max(next_listing_, now + kLeastRemotePause);

  review_taken(files, now);
  std::erase_if(new_files_, [&](const auto& arrival) { return !files.contains(arrival.first); });
  for (const auto& [path, file] : files) {
    if (!taken_.contains(path)) note_new_file(file, now);
  }
}

void FolderSource::review_taken(const WatchedFiles& files, Time now) {
  std::vector<std::string> gone;
  uint64_t changed = 0;
  for (auto& [path, taken] : taken_) {
    const auto file = files.find(path);
    if (file == files.end()) {
      taken.missing_since = taken.missing_since.value_or(now);
      if (now - *taken.missing_since >= Seconds(job_.stream().forget_seconds()))
        gone.push_back(path);
      continue;
    }
    const bool was_missing = std::exchange(taken.missing_since, std::nullopt).has_value();
    if (is_as_marked(file->second.whole, taken.mark)) continue;
    if (was_missing) {
      gone.push_back(path);
      continue;
    }
    // The mark follows the file, so that moving it away and back does not make it a new one.
    const bool is_known = taken.mark.changed();
    taken.mark = mark_of_file(file->second.whole);
    taken.mark.set_changed(true);
    if (is_known) continue;
    unreported_.insert(path);
    if (++changed > kMostChangeWarnings) continue;
    spdlog::warn(
        "{}: the file has changed since it was taken for training, and is not trained again\n  "
        "write new records to a file with a new name, which ends in .tmp until it is complete",
        path);
  }
  if (changed > kMostChangeWarnings)
    spdlog::warn("{} more files have changed since they were taken", changed - kMostChangeWarnings);
  changed_files_ += changed;
  for (const std::string& path : gone) forget(path);
}

void FolderSource::note_new_file(const WatchedFile& file, Time now) {
  using State = NewFile::State;
  const auto [entry, is_new] = new_files_.try_emplace(file.whole.path());
  NewFile& arrival = entry->second;
  const bool has_held = !is_new && is_same_content(arrival.whole, file.whole);
  if (!has_held) {
    const bool is_empty = file.whole.has_file_bytes() && file.whole.file_bytes() == 0;
    const bool was_waiting = !is_new && arrival.state != State::kNoRecords;
    arrival = {file.whole, was_waiting ? arrival.first_seen : now, now,
               is_empty ? State::kNoRecords : State::kSettling};
  }
  const bool has_settled =
      has_held && now - arrival.last_changed >= Seconds(job_.stream().settle_seconds());
  if (arrival.state == State::kSettling && (has_settled || is_complete_at_once(file)))
    arrival.state = State::kReady;
}

bool FolderSource::is_complete_at_once(const WatchedFile& file) const {
  if (file.whole.remote() || job_.stream().spooled()) return true;
  if (file.touched == 0) return false;
  const Seconds age =
      std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(file.touched);
  // The margin allows for a file server whose clock is a little behind.
  return age > 3 * Seconds(job_.stream().settle_seconds());
}

void FolderSource::take(RoundLimit limit, StreamNews& news) {
  std::vector<NewFile*> ready;
  for (auto& [path, arrival] : new_files_) {
    if (arrival.state == NewFile::State::kReady) ready.push_back(&arrival);
  }
  std::ranges::stable_sort(ready, {}, &NewFile::first_seen);
  const Time deadline = host_.clock.now() + kTimeToCutFiles;
  uint64_t bytes = 0;
  for (NewFile* arrival : ready) {
    const auto count = static_cast<uint32_t>(news.tasks.size());
    const bool is_full = count >= limit.tasks || host_.clock.now() > deadline ||
                         (bytes >= limit.bytes && count >= limit.least_tasks);
    if (count > 0 && is_full) break;
    const Tasks tasks = cut(*arrival);
    if (tasks.empty()) continue;
    news.tasks.MergeFrom(tasks);
    news.oldest_taken = news.oldest_taken.value_or(arrival->first_seen);
    bytes += arrival->whole.file_bytes();
    const std::string path = arrival->whole.path();
    taken_[path] = {mark_of_file(arrival->whole)};
    unreported_.insert(path);
    new_files_.erase(path);
  }
}

Tasks FolderSource::cut(NewFile& arrival) {
  Tasks tasks;
  try {
    // The listing may be old, so a local file is looked at once more.
    if (!arrival.whole.remote()) {
      const auto now = watched_file(host_.disk, arrival.whole.path());
      if (!now || !is_same_content(now->whole, arrival.whole)) {
        arrival.state = NewFile::State::kSettling;
        return tasks;
      }
    }
    split_file(host_, job_.input(), TaskSize::of(job_), arrival.whole, tasks);
  } catch (const Error&) {
    // A feeder will meet the same failure, and the job knows how to retry or skip a task.
    tasks.Clear();
    *tasks.Add() = arrival.whole;
  }
  // A file in a spool cannot grow, and is only deleted if it has been in a round.
  if (tasks.empty() && job_.stream().spooled()) *tasks.Add() = arrival.whole;
  if (tasks.empty()) arrival.state = NewFile::State::kNoRecords;
  return tasks;
}

void FolderSource::forget(const std::string& path) {
  if (taken_.erase(path) > 0) unreported_.insert(path);
}

bool FolderSource::is_replaced(const pb::Task& task) const {
  if (const auto taken = taken_.find(task.path());
      taken != taken_.end() && !is_as_marked(task, taken->second.mark)) {
    return true;
  }
  if (task.remote()) return new_files_.contains(task.path());
  const auto file = watched_file(host_.disk, task.path());
  return file && !is_same_content(file->whole, task);
}

void FolderSource::release(const pb::StreamRound& round) {
  auto files = fully_read_files(round);
  std::erase_if(files, [&](const auto& file) { return is_replaced(*file.second); });
  if (!state_.empty() && !job_.stream().spooled()) {
    std::string lines;
    for (const auto& [path, task] : files) {
      // Each line of such a name could be taken for the path of another file.
      if (path.find('\n') == path.npos) lines.append(path).push_back('\n');
    }
    if (!lines.empty()) append_to_trained_list(lines);
  }
  if (!job_.stream().delete_trained() && !job_.stream().spooled()) return;
  std::erase_if(files, [](const auto& file) { return file.second->remote(); });
  std::set<std::string> folders;
  for (const auto& [path, task] : files) {
    if (!is_replaced(*task)) host_.disk.remove(path);
    const size_t slash = path.rfind('/');
    folders.insert(slash == path.npos ? "." : path.substr(0, slash + 1));
  }
  // A power cut must not bring back a file whose mark is gone.
  for (const std::string& folder : folders) {
    if (host_.disk.info(folder)) host_.disk.sync_folder(folder);
  }
  for (const auto& [path, task] : files) forget(path);
}

void FolderSource::append_to_trained_list(const std::string& lines) {
  Disk& disk = host_.disk;
  const std::string path = join_path(state_, kTrainedList);
  const auto info = disk.info(path);
  uint64_t keep = info ? info->bytes : 0;
  // A write that was cut short leaves part of a line, which could be the path of another file.
  if (keep > 0 && disk.open(path, keep - 1)->read_up_to(1) != "\n")
    keep = read_small_file(disk, path).rfind('\n') + 1;
  if (keep >= kTrainedListBytes) {
    disk.append(path, keep)->sync();
    disk.rename(path, join_path(state_, "trained.1.txt"));
    keep = 0;
  }
  const auto list = disk.append(path, keep);
  list->write(lines);
  list->sync();
}

}  // namespace troupe
