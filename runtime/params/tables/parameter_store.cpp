#include "runtime/params/tables/parameter_store.hpp"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/kernels/denormals.hpp"

namespace troupe {
namespace {

/// Points `rows` at the stored rows, and at stand-ins for the keys that have none.
void resolve_rows(const Tables& tables, size_t table, TableExchange& exchange, Unseen unseen) {
  const size_t width = tables.all[table].spec.width();
  const bool zeros = unseen == Unseen::kZeros || tables.all[table].initializer.is_zero();
  exchange.rows.resize(exchange.stored.size());
  if (zeros) {
    exchange.stand_ins.assign(width, 0);
    std::replace_copy(exchange.stored.begin(), exchange.stored.end(), exchange.rows.begin(),
                      static_cast<float*>(nullptr), exchange.stand_ins.data());
    return;
  }
  exchange.stand_ins.resize(width *
                            static_cast<size_t>(std::ranges::count(exchange.stored, nullptr)));
  float* next = exchange.stand_ins.data();
  for (size_t i = 0; i < exchange.rows.size(); ++i) {
    exchange.rows[i] = exchange.stored[i];
    if (exchange.rows[i] != nullptr) continue;
    tables.fill_new_row(table, exchange.keys.key(i), next);
    exchange.rows[i] = next;
    next += width;
  }
}

}  // namespace

ParameterStore::ParameterStore(const TableSpecs& specs, const pb::Job& job, OwnedPartitions owned,
                               const Budget* budget)
    : tables_(specs, job, owned, budget), step_(specs) {
  for (uint32_t id = owned.rank; id < tables_.partitions; id += owned.shards) {
    partitions_.emplace_back(PartitionId{id}, tables_);
  }
  begin_job(job);
}

void ParameterStore::begin_job(const pb::Job& job) {
  tables_.adopt(job);
  geo_ = job.mode() == "geo";
  runs_in_step_ = job.mode() == "sync" ? job.sync_batches() : 0;
  with_each([](Partition& partition) { partition.forget_runs(); });
}

void ParameterStore::begin_epoch(uint64_t epoch) {
  const std::lock_guard lock(users_);
  epoch_ = epoch;
}

std::shared_lock<std::shared_mutex> ParameterStore::enter(uint64_t epoch) {
  std::shared_lock lock(users_);
  if (epoch != epoch_) throw Error("the tables have gone to another epoch");
  return lock;
}

void ParameterStore::with_each(const std::function<void(Partition&)>& use) {
  absl::InlinedVector<Guarded*, 64> busy;
  for (Guarded& guarded : partitions_) {
    if (const std::unique_lock lock(guarded.mutex, std::try_to_lock); lock) {
      use(guarded.partition);
    } else {
      busy.push_back(&guarded);
    }
  }
  for (Guarded* guarded : busy) {
    const std::lock_guard lock(guarded->mutex);
    use(guarded->partition);
  }
}

void ParameterStore::look_up(Exchange& exchange) {
  for (size_t i = 0; i < exchange.size(); ++i) {
    if (is_dense(tables_.all[i].spec)) continue;
    KeySet& keys = exchange[i].keys;
    keys.group(tables_.partitions);
    exchange[i].stored.resize(keys.size());
    for (uint32_t id = 0; id < tables_.partitions && tables_.owned.shards > 1; ++id) {
      if (tables_.owned.has(PartitionId{id}) || keys.in(PartitionId{id}).empty()) continue;
      throw Error("partition {} is not on shard {}", id, tables_.owned.rank);
    }
  }
  const RowPins::Pin own = pin();
  std::vector<ColdRead> reads;
  with_each([&](Partition& partition) { partition.look_up(exchange, reads); });
  fetch(reads);
}

void ParameterStore::fetch(const std::vector<ColdRead>& reads) {
  constexpr size_t kAtOnce = 256;
  for (size_t first = 0; first < reads.size(); first += kAtOnce) {
    const auto some = std::span(reads).subspan(first, std::min(kAtOnce, reads.size() - first));
    std::vector<ColdKey> keys(some.size());
    std::ranges::transform(some, keys.begin(), &ColdRead::key);
    for (size_t i = 0; const auto& bytes : tables_.cold->read(keys)) {
      const ColdRead& read = some[i++];
      with(read.partition, [&](Partition& /*its*/) { read.table->finish(read, bytes); });
    }
  }
}

void ParameterStore::pull(Exchange& exchange, Unseen unseen) {
  look_up(exchange);
  for (size_t i = 0; i < exchange.size(); ++i) {
    exchange[i].matrix = tables_.all[i].matrix.weights();
    if (!is_dense(tables_.all[i].spec)) resolve_rows(tables_, i, exchange[i], unseen);
  }
}

void ParameterStore::push(RunId run, Exchange& exchange) {
  if (geo_) average(run, exchange);
  if (runs_in_step_ == 0) {
    return with_each([&](Partition& partition) { partition.apply({&run, 1}, exchange); });
  }
  Exchange copy = exchange;
  const std::lock_guard lock(mutex_);
  if (!has_applied(run)) held_.try_emplace(run, std::move(copy));
}

// Runs that start from the same weights each go the whole way, so their sum would overshoot. Sparse
// rows are mostly apart, and learn better if they are left as they are.
void ParameterStore::average(RunId run, Exchange& exchange) {
  std::unique_lock lock(mutex_);
  const auto pulled = pulled_at_.extract(run);
  const uint64_t others = pulled ? pushes_ - pulled.mapped() : 0;
  ++pushes_;
  lock.unlock();
  if (others == 0) return;
  const float share = 1 / static_cast<float>(others + 1);
  for (size_t table = 0; table < exchange.size(); ++table) {
    if (!is_dense(tables_.all[table].spec)) continue;
    for (float& gradient : exchange[table].gradients) gradient *= share;
  }
}

// Feeders hand out a run only when every shard holds all of the step before it. Until then a lost
// run can be computed again against the same weights, so nothing earlier may commit.
void ParameterStore::open(RunId run) {
  if (runs_in_step_ == 0 && !geo_) return;
  const std::lock_guard lock(mutex_);
  if (geo_) pulled_at_[run] = pushes_;
  if (held_.empty() || has_applied(run)) return;
  const RunId held = held_.begin()->first;
  if (held.task != run.task || held.index / runs_in_step_ != run.index / runs_in_step_) {
    commit_step();
  }
}

bool ParameterStore::has_applied(RunId run) {
  return with(PartitionId{tables_.owned.rank},
              [&](Partition& partition) { return partition.applied().contains(run); });
}

void ParameterStore::commit_step() {
  [[maybe_unused]] const FlushDenormals flush;
  std::vector<RunId> runs;
  step_.clear();
  for (const auto& [run, exchange] : held_) {
    runs.push_back(run);
    step_.list(exchange);
  }
  Exchange& total = step_.unite();
  for (size_t part = 0; part < runs.size(); ++part) step_.add(part, held_[runs[part]]);
  held_.clear();
  const RowPins::Pin own = pin();
  look_up(total);
  with_each([&](Partition& partition) { partition.apply(runs, total); });
}

uint64_t ParameterStore::steps() {
  return with(PartitionId{tables_.owned.rank}, [](Partition& first) { return first.steps(); });
}

uint64_t ParameterStore::settle(std::optional<RunId> whole) {
  const std::lock_guard lock(mutex_);
  if (whole && held_.contains(*whole)) commit_step();
  return steps();
}

// Another shard is ahead only if a run of the next step was handed out, so this one is whole.
void ParameterStore::at_step(uint64_t steps, const std::function<void()>& use) {
  const std::lock_guard lock(mutex_);
  if (this->steps() < steps && !held_.empty()) commit_step();
  use();
}

uint32_t ParameterStore::closed_passes() {
  uint32_t most = 0;
  with_each([&](Partition& each) { most = std::max(most, each.applied().closed_passes()); });
  return most;
}

std::set<TaskId> ParameterStore::close_pass(const pb::ClosePass& pass) {
  const std::lock_guard lock(mutex_);
  if (!held_.empty() && held_.begin()->first.pass <= pass.pass()) commit_step();
  pulled_at_.clear();
  std::set<TaskId> changed;
  with_each([&](Partition& partition) {
    if (const auto tasks = partition.close_pass(pass)) {
      return changed.insert(tasks->begin(), tasks->end());
    }
    throw Error(
        "shard {} did not apply exactly the runs of pass {}\n  if a pipe command printed other "
        "records when it was run again, mend it; otherwise this is a fault in troupe",
        tables_.owned.rank, pass.pass());
  });
  return changed;
}

std::optional<PartitionId> ParameterStore::owner(size_t table, uint64_t key) const {
  if (is_dense(tables_.all[table].spec)) {
    const Block* block = tables_.all[table].matrix.find(key);
    return block == nullptr ? std::nullopt : std::optional(block->owner);
  }
  const PartitionId id = partition_of(key, tables_.partitions);
  return tables_.owned.has(id) ? std::optional(id) : std::nullopt;
}

}  // namespace troupe
