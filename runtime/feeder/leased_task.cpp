#include "runtime/feeder/leased_task.hpp"

#include "runtime/base/error.hpp"
#include "runtime/data/cache/cache.hpp"
#include "runtime/data/cache/task_key.hpp"
#include "runtime/job/stages/stages.hpp"

namespace troupe {

LeasedTask::LeasedTask(const Host& host, std::shared_ptr<const pb::Job> job, pb::Lease lease,
                       std::stop_token stop)
    : host_(host), job_(std::move(job)), lease_(std::move(lease)), stop_(std::move(stop)) {
  caches_.Swap(lease_.mutable_caches());
}

void LeasedTask::open() {
  if (lease_.stage().kind() == pb::Stage::SCAN) scanner_.emplace(scan_settings_of(*job_));
  const Batching batching = scanner_ ? Scanner::kBatching : batching_of(*job_, lease_);
  const auto key =
      job_->cache() ? cache_key(host_.disk, job_->input(), lease_.input()) : std::nullopt;
  if (!key) {
    reader_.emplace(host_, job_->input(), lease_.input(), Labels::kRequired, batching, stop_);
    return;
  }
  // The CachedReader is used even if no cache is available. It packs the records, and a task's hash
  // must not depend on which feeder reads it.
  cached_.emplace(host_, job_->input(), lease_.input(), *key, batching, stop_);
  if (scanner_) cached_->collect(scanner_->names());
  if (caches_.empty()) return;
  const auto id_of = [&](size_t i) { return caches_[static_cast<int>(i)].id(); };
  cache_ = caches_[static_cast<int>(cache_for(*key, static_cast<size_t>(caches_.size()), id_of))];
}

LeasedTask::Next LeasedTask::read() {
  try {
    if (!began_) began_ = host_.clock.now();
    if (!reader_ && !cached_) open();
    if (auto next = read_on()) return std::move(*next);
    if (scanner_) *end_.mutable_scan() = scanner_->findings();
    if (job_->cache()) end_.set_cache_hit(cached_ && cached_->is_hit());
  } catch (const Error& error) {
    end_.set_failure(error.what());
  }
  reader_.reset();
  cached_.reset();
  *end_.mutable_lease() = lease_;
  end_.mutable_lease()->clear_done();
  return end_;
}

std::optional<LeasedTask::Next> LeasedTask::read_on() {
  while (!scanner_ || scanner_->wants_more()) {
    CachedReader::Next next = cached_ ? cached_->next() : reader_->next();
    if (auto* window = std::get_if<std::optional<Window>>(&next)) {
      if (!*window) break;
      if (scanner_) {
        scanner_->look(host_.disk, **window);
        continue;
      }
      return slice_of(std::move(**window),
                      host_.clock.now() - *std::exchange(began_, std::nullopt));
    }
    if (!cache_.has_id()) {
      cached_->failed();
    } else if (auto* get = std::get_if<pb::CacheGet>(&next)) {
      return std::move(*get);
    } else {
      return std::move(std::get<pb::CacheSet>(next));
    }
  }
  return std::nullopt;
}

void LeasedTask::answer(const std::optional<pb::CacheValues>& values) {
  values ? cached_->answered(*values) : cached_->failed();
}

Slice LeasedTask::slice_of(Window window, Seconds time_to_read) {
  const uint32_t batches = window.batches();
  end_.set_batches(end_.batches() + batches);
  if (window.piped) end_.set_hash(end_.hash() + window.hash);
  return {lease_, std::make_shared<Window>(std::move(window)), 0, batches, time_to_read};
}

}  // namespace troupe
