#include "runtime/shard/shard_tables.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/nn/graph_growth.hpp"
#include "runtime/nn/network.hpp"
#include "runtime/shard/starting_vectors.hpp"
#include "runtime/storage/pinned_model.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// Loads the model that the job starts from, and says in `prepared` which model that was.
void load_starting_model(Disk& disk, const pb::Prepare& prepare, ParameterStore& store,
                         pb::Prepared& prepared) {
  const std::string& given = prepare.job().init_from();
  const std::string& folder = prepare.has_starting_copy() ? prepare.starting_copy() : given;
  if (prepare.has_starting_copy() && !has_model(disk, folder)) {
    throw Error(
        "{}: a shard does not see this copy of {}\n  submit the job from a working folder that the "
        "shards share",
        folder, given);
  }
  PinnedModel pinned(disk, folder);
  const pb::SavedModel model = read_model(pinned, folder);
  Growth growth;
  try {
    growth = growth_between(model.job(), prepare.job());
  } catch (const Error& error) {
    throw Error(
        "{}: the model cannot grow to fit the data, because {}\n  leave out --model, --dim and "
        "--hidden, or train a new model",
        given, in_one_line(error.what()));
  }
  load_parameters(pinned, folder, model, store, growth);
  prepared.set_starting_digest(model_digest(model));
  *prepared.mutable_starting_input() = model.job().input();
}

}  // namespace

pb::Prepared ShardTables::prepare(const pb::Prepare& prepare) {
  const pb::Job& job = prepare.job();
  const OwnedPartitions owned{rank_, static_cast<uint32_t>(prepare.shards_size())};
  state_ = own_state_.empty() ? prepare.state() : own_state_;
  writer_.reset();
  last_prune_.reset();
  if (store_ && store_->tables().cold && !store_->tables().cold->is_sound()) drop();
  pb::Prepared prepared;
  if (prepare.has_tables() && !can_keep(prepare, owned)) {
    make_store(job, owned);
    try {
      load_checkpoint(disk_, state_, prepare.tables(), *store_);
    } catch (const ColdFailure&) {
      throw;
    } catch (const Error& error) {
      store_ = nullptr;
      prepared.set_damage(error.what());
      return prepared;
    }
    covered_ = {*(saved_as_ = prepare.tables().name())};
  } else if (!prepare.has_tables() && !job.from_last_job()) {
    make_store(job, owned);
    if (job.has_init_from()) load_starting_model(disk_, prepare, *store_, prepared);
    if (job.has_init_vectors()) load_starting_vectors(disk_, job, *store_);
  }
  if (!store_) throw Error("--continue: a shard no longer has the last job's tables");
  store_->begin_epoch(prepare.epoch());
  if (job.from_last_job() && !prepare.resumes()) store_->begin_job(StoreSettings::of(job));
  prepared.set_closed_passes(store_->closed_passes());
  return prepared;
}

bool ShardTables::can_keep(const pb::Prepare& prepare, OwnedPartitions owned) const {
  return prepare.may_keep() && store_ && store_->tables().owned.shards == owned.shards &&
         std::ranges::any_of(
             covered_, [&](const auto& name) { return is_same(name, prepare.tables().name()); });
}

void ShardTables::drop() {
  covered_.clear();
  saved_as_.reset();
  writer_.reset();
  store_ = nullptr;
}

void ShardTables::make_store(const pb::Job& job, OwnedPartitions owned) {
  // The old store goes first, because two may not fit in memory.
  drop();
  store_ = std::make_shared<ParameterStore>(tables_of(job.graph(), job.input()),
                                            StoreSettings::of(job), owned, budget_);
}

template <class Step>
auto ShardTables::write(Step step) {
  try {
    return step(writer_.value());
  } catch (const Error& error) {
    writer_.reset();
    if (last_prune_) prune(*last_prune_);
    throw Error("a checkpoint failed: {}\n  once that is fixed, the same command resumes the job",
                error.what());
  }
}

void ShardTables::begin_checkpoint(const pb::Capture& capture) {
  const bool deltas = capture.has_last() && saved_as_ && is_same(*saved_as_, capture.last().name());
  saved_as_ = capture.name();
  covered_ = {capture.last().name(), capture.name()};
  writer_.emplace(disk_, state_, store_, capture, deltas);
  if (capture.has_steps()) write([](CheckpointWriter& writer) { writer.copy_all(); });
}

pb::TableFiles ShardTables::finish_checkpoint() {
  pb::TableFiles files = write([](CheckpointWriter& writer) { return writer.finish(); });
  writer_.reset();
  return files;
}

void ShardTables::prune(pb::Prune prune) {
  try {
    if (store_) prune_checkpoints(disk_, state_, store_->tables().owned, prune);
  } catch (const Error& error) {
    spdlog::warn("could not remove an old checkpoint: {}", error.what());
  }
  last_prune_ = std::move(prune);
}

}  // namespace troupe
