#include "runtime/master/job/dataset_queue.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"

namespace troupe {

DatasetQueue::DatasetQueue(pb::Dataset dataset, Time opens_at)
    : dataset_(std::move(dataset)), opens_at_(opens_at) {
  begin_pass(dataset_.pass());
  finish(dataset_);
  dataset_.clear_finished();
}

pb::Dataset DatasetQueue::save() const {
  pb::Dataset saved = dataset_;
  finished_.append_pairs(*saved.mutable_finished());
  return saved;
}

void DatasetQueue::begin_pass(uint32_t pass) {
  dataset_.set_pass(pass);
  finished_ = {};
  finished_count_ = 0;
  failures_.clear();
  for (auto& [client, held] : clients_) held.clear();
  free_.clear();
  for (uint32_t task = 0; task < dataset_.tasks(); ++task) free_.insert(free_.end(), task);
}

// A client that has consumed a task may finish it, even if the task has since gone to another
// client.
void DatasetQueue::finish(const pb::Dataset& from) {
  for (int i = 0; i + 1 < from.finished_size(); i += 2) {
    for (uint32_t task = from.finished(i); task < std::min(from.finished(i + 1), dataset_.tasks());
         ++task) {
      if (finished_.insert(task)) ++finished_count_;
      free_.erase(task);
    }
  }
}

void DatasetQueue::hold(Client client, const pb::DatasetCall& call) {
  leave(client);
  std::set<uint32_t>& held = clients_[client];
  for (const uint32_t task : call.held()) {
    if (free_.erase(task) > 0) held.insert(task);
  }
}

void DatasetQueue::leave(Client client) {
  const auto gone = clients_.extract(client);
  if (!gone) return;
  for (const uint32_t task : gone.mapped()) {
    if (!finished_.contains(task)) free_.insert(task);
  }
}

pb::DatasetNews DatasetQueue::hear(Client client, const pb::DatasetCall& call, Time now) {
  clients_.try_emplace(client);
  if (call.opens() && !std::exchange(failure_, "").empty()) failures_.clear();
  // A client can be at a later pass if the master restarted before it had stored the end of one.
  if (call.dataset().pass() > dataset_.pass()) begin_pass(call.dataset().pass());
  const bool current = call.dataset().pass() == dataset_.pass();
  if (current) {
    finish(call.dataset());
    hold(client, call);
  }
  if (current && call.has_failure()) {
    spdlog::warn("a client cannot read a task: {}", in_one_line(call.failure()));
    if (++failures_[call.failed_task()] >= kAttempts) failure_ = call.failure();
  }
  if (!failure_.empty()) throw Error("{}\n  it was tried {} times", failure_, kAttempts);

  pb::DatasetNews news;
  if (finished_count_ == dataset_.tasks()) {
    begin_pass(dataset_.pass() + 1);
  } else if (current && call.wants_task() && !free_.empty() && now >= opens_at_) {
    news.set_task(*clients_[client].insert(free_.extract(free_.begin())).position);
  }
  news.set_pass(dataset_.pass());
  news.set_finished(finished_count_);
  return news;
}

}  // namespace troupe
