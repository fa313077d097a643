#include "runtime/feeder/leased_task.hpp"

#include "runtime/base/error.hpp"
#include "runtime/data/cache/cache.hpp"
#include "runtime/data/cache/task_key.hpp"
#include "runtime/host/input_gone.hpp"
#include "runtime/job/stages/stages.hpp"

namespace troupe {

LeasedTask::LeasedTask(const Host& host, std::shared_ptr<const pb::Job> job, pb::Lease lease,
                       std::stop_token stop)
    : host_(host), job_(std::move(job)), lease_(std::move(lease)), stop_(std::move(stop)) {
  caches_.Swap(lease_.mutable_caches());
}

void LeasedTask::open() {
  if (lease_.stage().kind() == pb::Stage::SCAN) scanner_.emplace(scan_settings_of(*job_));
  if (CategoryCollector::is_wanted(*job_, lease_)) categories_.emplace(*job_);
  if (job_->cool_down() && lease_.ends_pass()) cool_down_.emplace(job_->shuffle_records());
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
  if (categories_) cached_->collect(&categories_->names());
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
    if (categories_)
      end_.mutable_scan()->mutable_dictionary()->set_names(categories_->names().text());
    if (job_->cache()) end_.set_cache_hit(cached_ && cached_->is_hit());
  } catch (const InputGone& error) {
    end_.set_failure(error.what());
    end_.set_gone(true);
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
  while (!has_read_all_ && (!scanner_ || scanner_->wants_more())) {
    CachedReader::Next next = cached_ ? cached_->next() : reader_->next();
    if (auto* window = std::get_if<std::optional<Window>>(&next)) {
      if ((has_read_all_ = !*window)) {
        if (cool_down_) cool_down_->end();
      } else if (auto ready = take_in(std::move(**window))) {
        return hand_out(std::move(*ready));
      }
    } else if (!cache_.has_id()) {
      cached_->failed();
    } else if (auto* get = std::get_if<pb::CacheGet>(&next)) {
      return std::move(*get);
    } else {
      return std::move(std::get<pb::CacheSet>(next));
    }
  }
  if (auto held = cool_down_ ? cool_down_->take() : std::nullopt) return hand_out(std::move(*held));
  return std::nullopt;
}

void LeasedTask::answer(const std::optional<pb::CacheValues>& values) {
  values ? cached_->answered(*values) : cached_->failed();
}

std::optional<Slice> LeasedTask::take_in(Window window) {
  if (scanner_) {
    scanner_->look(host_.disk, window);
    return std::nullopt;
  }
  if (categories_) categories_->look(window);
  const uint32_t batches = window.batches();
  const Time now = host_.clock.now();
  Slice slice{lease_, std::make_shared<Window>(std::move(window)), 0, batches,
              now - *std::exchange(began_, now)};
  if (!cool_down_) return slice;
  cool_down_->add(std::move(slice));
  return cool_down_->take();
}

Slice LeasedTask::hand_out(Slice slice) {
  began_.reset();
  end_.set_batches(end_.batches() + slice.count);
  if (slice.window->piped) end_.set_hash(end_.hash() + slice.window->hash);
  return slice;
}

}  // namespace troupe
