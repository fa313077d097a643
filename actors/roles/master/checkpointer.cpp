#include "actors/roles/master/checkpointer.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/mode.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/params/exchange/run_name.hpp"

namespace troupe {

Checkpointer::Checkpointer(Epoch& epoch, RunningJob& run, JobRecord& record)
    : epoch_(epoch),
      run_(run),
      record_(record),
      interval_(record.recoveries() > 0 ? Seconds(0.2) : Seconds::max()) {
  if (record.checkpoint() != nullptr) {
    revision_ = run.revision();
    train_tasks_ = run.train_tasks();
  }
  run.limit_train_tasks(train_tasks_);
  prune();
  set_timer();
}

void Checkpointer::set_timer() {
  const pb::Job& job = run_.job();
  interval_ =
      std::min(interval_, job.has_checkpoint_seconds() ? Seconds(job.checkpoint_seconds())
                                                       : epoch_.node.settings.checkpoint_interval);
  epoch_.wait(interval_, [this] {
    if (revision_ != run_.revision()) interval_ *= 2;
    demand([this] { set_timer(); });
  });
}

void Checkpointer::demand(Epoch::Change then) { waiting_.push_back(std::move(then)); }

void Checkpointer::proceed() {
  if (busy_ || (waiting_.empty() && train_tasks_ == run_.train_tasks())) return;
  if (revision_ == run_.revision()) {
    for (const Epoch::Change& then : std::exchange(waiting_, {})) then();
    return;
  }
  busy_ = true;
  served_ = std::exchange(waiting_, {});
  revision_ = run_.revision();
  train_tasks_ = run_.train_tasks();
  if (parse_mode(run_.job().mode()) != Mode::kSync) return capture(run_.progress(), std::nullopt);
  pb::Hold hold;
  hold.set_epoch(epoch_.number);
  if (const auto& run = run_.last_whole_step()) set_name(*run, *hold.mutable_whole());
  epoch_.ask_shards<pb::Held>(hold, [this, progress = run_.progress()](const auto& held) {
    capture(progress, std::ranges::max(held, {}, &pb::Held::steps).steps());
  });
}

void Checkpointer::capture(pb::Progress progress, std::optional<uint64_t> steps) {
  pb::Capture request;
  request.mutable_name()->set_epoch(epoch_.number);
  request.mutable_name()->set_number(++taken_);
  if (steps) request.set_steps(*steps);
  const pb::Checkpoint* last = record_.checkpoint();
  if (last == nullptr && run_.job().from_last_job()) last = record_.finished();
  if (last != nullptr) *request.mutable_last() = last->tables();

  const auto checkpoint = std::make_shared<pb::Checkpoint>();
  *checkpoint->mutable_progress() = std::move(progress);
  *checkpoint->mutable_tables()->mutable_name() = request.name();
  epoch_.ask_shards<pb::TableFiles>(request, [this, checkpoint](const auto& parts) {
    auto& chains = *checkpoint->mutable_tables()->mutable_chains();
    for (uint32_t i = 0; i < run_.job().partitions(); ++i) chains.Add();
    for (const pb::TableFiles& part : parts) {
      for (const pb::TableFiles::Chain& chain : part.chains()) {
        chains.at(static_cast<int>(chain.files().at(0).partition())) = chain;
      }
    }
    commit(std::move(*checkpoint));
  });
}

void Checkpointer::commit(pb::Checkpoint checkpoint) {
  record_.add(std::move(checkpoint));
  epoch_.write([this] {
    spdlog::debug("checkpoint {} is committed: {}", taken_,
                  describe(record_.checkpoint()->progress()));
    epoch_.cluster.health.note_checkpoint(*record_.checkpoint());
    busy_ = false;
    run_.limit_train_tasks(train_tasks_);
    prune();
    for (const Epoch::Change& then : std::exchange(served_, {})) then();
  });
}

void Checkpointer::prune() {
  pb::Prune kept = record_.kept();
  kept.set_epoch(epoch_.number);
  for (const pb::NodeInfo& shard : epoch_.shards) {
    tell(epoch_.self, epoch_.cluster.reach<Shard>(id_of(shard)), kept);
  }
}

}  // namespace troupe
