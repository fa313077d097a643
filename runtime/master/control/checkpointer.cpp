#include "runtime/master/control/checkpointer.hpp"

#include <spdlog/spdlog.h>

#include "runtime/master/control/publisher.hpp"
#include "runtime/params/exchange/run_name.hpp"

namespace troupe {

Checkpointer::Checkpointer(const Epoch& epoch, RunningJob& running, JobRecord& record,
                           BadRowWriter& bad_rows, Listener listener)
    : epoch_(epoch),
      running_(running),
      record_(record),
      bad_rows_(bad_rows),
      listener_(std::move(listener)),
      interval_(record.recoveries() > 0 ? Seconds(0.2) : Seconds::max()) {
  if (record.checkpoint() != nullptr) {
    revision_ = running.revision();
    train_tasks_ = running.inputs().train_tasks();
  }
  running.inputs().limit_train_tasks(train_tasks_);
  prune();
  set_timer();
}

void Checkpointer::set_timer() {
  const pb::Job& job = running_.job();
  interval_ =
      std::min(interval_, job.has_checkpoint_seconds() ? Seconds(job.checkpoint_seconds())
                                                       : epoch_.context.checkpoint_interval);
  epoch_.wait(interval_, [this] {
    if (revision_ != running_.revision()) interval_ *= 2;
    demand([this] { set_timer(); });
  });
}

void Checkpointer::demand(Callback then) { waiting_.push_back(std::move(then)); }

void Checkpointer::proceed() {
  if (busy_ || (waiting_.empty() && train_tasks_ == running_.inputs().train_tasks())) return;
  if (revision_ == running_.revision()) {
    for (const Callback& then : std::exchange(waiting_, {})) then();
    return;
  }
  busy_ = true;
  began_ = epoch_.context.host.clock.now();
  served_ = std::exchange(waiting_, {});
  revision_ = running_.revision();
  train_tasks_ = running_.inputs().train_tasks();
  if (running_.inputs().mode() != Mode::kSync) return capture(running_.progress(), std::nullopt);
  pb::Hold hold;
  hold.set_epoch(epoch_.number);
  if (const auto& run = running_.results().last_whole_step()) set_name(*run, *hold.mutable_whole());
  epoch_.ask_shards<pb::Held>(hold, [this, progress = running_.progress()](const auto& held) {
    capture(progress, std::ranges::max(held, {}, &pb::Held::steps).steps());
  });
}

void Checkpointer::capture(pb::Progress progress, std::optional<uint64_t> steps) {
  pb::Capture request;
  request.mutable_name()->set_epoch(epoch_.number);
  request.mutable_name()->set_number(++taken_);
  if (steps) request.set_steps(*steps);
  const pb::Checkpoint* last = record_.checkpoint();
  if (last == nullptr && running_.job().from_last_job()) last = record_.finished();
  if (last != nullptr) *request.mutable_last() = last->tables();

  const auto checkpoint = std::make_shared<pb::Checkpoint>();
  *checkpoint->mutable_progress() = std::move(progress);
  *checkpoint->mutable_tables()->mutable_name() = request.name();
  epoch_.ask_shards<pb::TableFiles>(request, [this, checkpoint](const auto& parts) {
    auto& chains = *checkpoint->mutable_tables()->mutable_chains();
    for (uint32_t i = 0; i < running_.job().partitions(); ++i) chains.Add();
    for (const pb::TableFiles& part : parts) {
      for (const pb::TableFiles::Chain& chain : part.chains()) {
        chains.at(static_cast<int>(chain.files().at(0).partition())) = chain;
      }
    }
    // Wait until the bad rows are in their file before adding the checkpoint to the record. Once it
    // is added, a ledger commit that is already queued may store it.
    bad_rows_.when_written([this, checkpoint] { commit(std::move(*checkpoint)); });
  });
}

void Checkpointer::commit(pb::Checkpoint checkpoint) {
  record_.add(std::move(checkpoint));
  epoch_.commit([this] {
    spdlog::debug("checkpoint {} is committed: {}", taken_,
                  describe(record_.checkpoint()->progress()));
    epoch_.membership.health.note_checkpoint(*record_.checkpoint());
    publish_to_servers(epoch_.context, record_);
    busy_ = false;
    running_.inputs().limit_train_tasks(train_tasks_);
    prune();
    if (listener_) listener_(began_);
    for (const Callback& then : std::exchange(served_, {})) then();
  });
}

void Checkpointer::prune() {
  pb::Prune kept = record_.kept();
  kept.set_epoch(epoch_.number);
  for (const pb::NodeInfo& shard : epoch_.shards) epoch_.membership.reach(id_of(shard)).tell(kept);
}

}  // namespace troupe
