#include "runtime/clients/master_client.hpp"

#include <condition_variable>
#include <thread>

#include "runtime/base/hash.hpp"
#include "runtime/clients/master_caller.hpp"
#include "runtime/clients/record_buffer.hpp"
#include "runtime/clients/stderr_logs.hpp"
#include "runtime/clients/wait_limit.hpp"
#include "runtime/data/codecs/recordio.hpp"
#include "runtime/data/input/split.hpp"
#include "runtime/host/posix_disk.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe {

/// The client's state. A background thread reads ahead and talks to the master. That thread holds
/// `mutex_` except while it reads, calls the master or sleeps.
class MasterClient::Parts {
 public:
  explicit Parts(const MasterOptions& options)
      : options_(options),
        transport_(options.security),
        caller_(transport_, Address::parse(options.master), options.timeout,
                [this] {
                  if (closing_) throw Error("the client was closed");
                  if (!reading_ && options_.check) options_.check();
                }),
        save_caller_(transport_, Address::parse(options.master), options.timeout, options.check),
        buffer_(std::max(options.buffer_records, 1U)) {
    if (options.chunks_per_task == 0) throw UsageError("chunks_per_task must be 1 or more");
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() {
    std::unique_lock lock(mutex_);
    // Allow a second for finished tasks to be reported, so that no other client reads them again.
    changed_.wait_for(lock, std::chrono::seconds(1),
                      [&] { return failure_ || !(buffer_.has_news() || calling_); });
    closing_ = true;
    changed_.notify_all();
  }

  uint32_t set_dataset(const std::vector<std::string>& paths) {
    Tasks tasks;
    uint64_t fingerprint = 0;
    for (const pb::Task& file : whole_files(disk_, Paths(paths.begin(), paths.end()))) {
      split_chunks(disk_, file, options_.chunks_per_task, 0, tasks);
    }
    for (pb::Task task : tasks) {
      task.set_path(task.path().substr(task.path().rfind('/') + 1));
      fingerprint = stable_hash(task.SerializeAsString(), fingerprint);
    }
    if (tasks.empty()) throw Error("the dataset has no records");
    const std::lock_guard lock(mutex_);
    if (thread_.joinable()) {
      if (fingerprint == dataset_.fingerprint()) return dataset_.pass();
      throw UsageError(
          "a client can read only one dataset\n  for other files, make another client with another "
          "name");
    }
    dataset_.set_name(options_.name);
    dataset_.set_fingerprint(fingerprint);
    dataset_.set_tasks(static_cast<uint32_t>(tasks.size()));
    pb::DatasetCall call;
    *call.mutable_dataset() = dataset_;
    call.set_opens(true);
    dataset_.set_pass(caller_.ask<pb::DatasetNews>(call).pass());
    tasks_ = std::move(tasks);
    reading_ = true;
    thread_ = std::jthread([this] { run(); });
    return dataset_.pass();
  }

  void start_pass(uint32_t pass) {
    const std::lock_guard lock(mutex_);
    if (!thread_.joinable()) throw UsageError("call set_dataset before start_pass");
    if (std::exchange(wanted_, pass) == pass) return;
    buffer_.settle();
    buffer_.abandon();
    ++round_;
    changed_.notify_all();
  }

  std::optional<NamedRecord> next_record(bool with_name) {
    std::unique_lock lock(mutex_);
    if (!wanted_) throw UsageError("call start_pass before next_record");
    while (true) {
      if (buffer_.settle()) changed_.notify_all();
      if (buffer_.size() > 0) break;
      if (*wanted_ < dataset_.pass()) return std::nullopt;
      if (failure_) throw Error("{}", *failure_);
      const uint64_t seen = progress_;
      const auto has_news = [&] { return progress_ != seen || buffer_.size() > 0; };
      if (!wait_limit_.until(
              [&](auto pause) { return changed_.wait_for(lock, pause, has_news); })) {
        throw Error("no client has finished a task of pass {} for {} s", dataset_.pass(),
                    options_.timeout.count());
      }
    }
    const bool was_half_empty = buffer_.is_half_empty();
    RecordBuffer::Entry record = buffer_.take();
    if (buffer_.is_half_empty() && !was_half_empty) changed_.notify_all();
    return NamedRecord{with_name
                           ? fmt::format("{}/{:x}/{}/{}/{}", options_.name, dataset_.fingerprint(),
                                         *wanted_, record.task, record.place)
                           : "",
                       std::move(record.bytes)};
  }

  bool request_save_model(const std::string& trainer, Seconds time) {
    if (trainer.empty()) throw UsageError("request_save_model needs the trainer's id");
    pb::SaveRequest request;
    request.set_dataset(options_.name);
    request.set_trainer(trainer);
    request.set_seconds(time.count());
    const std::lock_guard lock(save_mutex_);
    return save_caller_.ask<pb::SaveAnswer>(request).granted();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;
  static constexpr std::chrono::milliseconds kShortestPause{2};
  static constexpr std::chrono::milliseconds kLongestPause{250};
  static constexpr size_t kRecordsAtOnce = 64;

  void run() {
    Lock lock(mutex_);
    try {
      for (auto pause = kShortestPause; !closing_;) {
        if (task_ && task_round_ != round_) task_.reset();
        const bool can_read = task_ && !buffer_.is_full();
        if (can_read && !buffer_.has_news()) {
          read(lock);
        } else if (call(lock) || can_read) {
          pause = kShortestPause;
        } else {
          const uint64_t round = round_;
          const bool full = buffer_.is_full();
          changed_.wait_for(lock, pause, [&] {
            return closing_ || round != round_ || buffer_.has_news() ||
                   (full && buffer_.is_half_empty());
          });
          pause = std::min(2 * pause, kLongestPause);
        }
      }
    } catch (const std::exception& exception) {
      if (!lock) lock.lock();
      failure_ = explain(exception);
      ++progress_;
      if (caller_.link()) caller_.link()->connection().close();
      changed_.notify_all();
    }
  }

  /// Reports to the master, and asks for a task if one is needed. Returns whether the master gave a
  /// task or moved to another pass.
  bool call(Lock& lock) {
    pb::DatasetCall request = std::exchange(failed_, {});
    *request.mutable_dataset() = dataset_;
    buffer_.report(request);
    if (buffer_pass_ != dataset_.pass()) {
      request.clear_held();
      request.mutable_dataset()->clear_finished();
    }
    request.set_wants_task(!task_ && !buffer_.is_full() && wanted_ == dataset_.pass());
    const uint64_t round = round_;
    calling_ = request.dataset().finished_size() > 0;
    lock.unlock();
    const auto news = caller_.ask<pb::DatasetNews>(request);
    lock.lock();
    calling_ = false;
    const bool moved = news.pass() != dataset_.pass();
    if (std::exchange(finished_, news.finished()) != news.finished() || moved) ++progress_;
    dataset_.set_pass(news.pass());
    if (news.has_task() && round == round_) {
      buffer_.begin_task(*(task_ = news.task()));
      buffer_pass_ = news.pass();
      task_round_ = round;
      records_.reset();
    } else if (moved) {
      // The pass is over, so another client has finished this task.
      task_.reset();
    }
    changed_.notify_all();
    return moved || news.has_task();
  }

  void read(Lock& lock) {
    const pb::Task& task = tasks_[static_cast<int>(*task_)];
    std::vector<std::pair<std::string_view, std::shared_ptr<const std::string>>> some;
    std::optional<std::string> failure;
    bool ended = false;
    lock.unlock();
    try {
      if (!records_)
        records_.emplace(
            ChunkReader(disk_.open(task.path(), task.begin()), task.path(), task.begin()),
            task.end());
      // Read a few records, and stop after the first one that is in another chunk.
      while (!ended &&
             some.size() <
                 std::min<size_t>(kRecordsAtOnce, std::max(options_.buffer_records, 1U)) &&
             (some.empty() || some.back().second == some.front().second)) {
        const auto record = records_->next();
        if (!(ended = !record)) some.emplace_back(*record, records_->payload());
      }
    } catch (const Error& error) {
      failure = error.what();
    }
    lock.lock();
    if (task_round_ != round_) return;
    for (const auto& [record, payload] : some) buffer_.add(record);
    if (ended) buffer_.end_task(*task_);
    if (failure) {
      buffer_.drop_task(*task_);
      failed_.set_failed_task(*task_);
      failed_.set_failure(*failure);
    }
    if (ended || failure) task_.reset();
    changed_.notify_all();
  }

  MasterOptions options_;
  WaitLimit wait_limit_{options_.timeout, options_.check};
  PosixDisk disk_;
  std::atomic<bool> closing_ = false;
  /// Whether the background thread has started. From then on, only that thread uses `caller_`.
  bool reading_ = false;
  TcpTransport transport_;
  MasterCaller caller_;
  std::mutex save_mutex_;
  MasterCaller save_caller_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Tasks tasks_;
  /// The dataset, with the pass that the master last reported.
  pb::Dataset dataset_;
  /// The pass that was last given to `start_pass`.
  std::optional<uint32_t> wanted_;
  /// Counts the passes that `start_pass` has started, so that records that were read for an earlier
  /// one are dropped.
  uint64_t round_ = 0;
  RecordBuffer buffer_;
  uint32_t buffer_pass_ = 0;
  uint32_t finished_ = 0;
  /// A counter that rises whenever a waiting `next_record` should check again.
  uint64_t progress_ = 0;
  /// Whether finished tasks are on their way to the master.
  bool calling_ = false;
  std::optional<std::string> failure_;

  /// The members from `task_` to `failed_` are used only by the background thread.
  std::optional<uint32_t> task_;
  uint64_t task_round_ = 0;
  std::optional<RecordIoScanner> records_;
  pb::DatasetCall failed_;
  std::jthread thread_;
};

MasterClient::MasterClient(const MasterOptions& options)
    : parts_(std::make_unique<Parts>(options)) {}

MasterClient::~MasterClient() = default;

uint32_t MasterClient::set_dataset(const std::vector<std::string>& paths) {
  return parts_->set_dataset(paths);
}

void MasterClient::start_pass(uint32_t pass) { parts_->start_pass(pass); }

std::optional<std::string> MasterClient::next_record() {
  auto record = parts_->next_record(false);
  return record ? std::optional(std::move(record->bytes)) : std::nullopt;
}

std::optional<NamedRecord> MasterClient::next_named_record() { return parts_->next_record(true); }

bool MasterClient::request_save_model(const std::string& trainer, std::chrono::milliseconds time) {
  return parts_->request_save_model(trainer, time);
}

}  // namespace troupe
