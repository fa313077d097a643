#include "runtime/params/remote/shard_router.hpp"

#include "runtime/base/error.hpp"
#include "runtime/params/exchange/run_name.hpp"
#include "runtime/params/remote/wire_floats.hpp"

namespace troupe {
namespace {

size_t floats_in(const std::vector<Block>& blocks) {
  size_t floats = 0;
  for (const Block& block : blocks) floats += block.floats;
  return floats;
}

}  // namespace

ShardRouter::ShardRouter(TableSpecs specs, const pb::Job& job, uint32_t shards, uint64_t epoch,
                         std::shared_ptr<SharedDense> shared)
    : specs_(std::move(specs)),
      partitions_(job.partitions()),
      bfloat16_(job.wire_precision() == "bf16"),
      epoch_(epoch),
      routes_(shards),
      shared_(std::move(shared)) {
  for (Route& route : routes_) {
    route.blocks.resize(specs_.size());
    route.widened.resize(specs_.size());
  }
  for (size_t table = 0; const auto& blocks : place_blocks(specs_, Placement::of(job), {})) {
    for (const Block& block : blocks)
      routes_[number(block.owner) % shards].blocks[table].push_back(block);
    ++table;
  }
}

template <class Visit>
void ShardRouter::for_each_key(const KeySet& keys, uint32_t rank, Visit visit) const {
  for (uint32_t id = rank; id < partitions_; id += static_cast<uint32_t>(routes_.size())) {
    for (const uint32_t i : keys.in(PartitionId{id})) visit(i);
  }
}

size_t ShardRouter::count_keys(const KeySet& keys, uint32_t rank) const {
  size_t count = 0;
  for_each_key(keys, rank, [&](uint32_t /*number*/) { ++count; });
  return count;
}

template <class ValueOf>
void ShardRouter::write_for_keys(const KeySet& keys, uint32_t rank, ValueOf value_of) {
  auto* next = routes_[rank].payload.extend<decltype(value_of(0))>(count_keys(keys, rank)).data();
  for_each_key(keys, rank, [&](uint32_t i) { *next++ = value_of(i); });
}

void ShardRouter::add_keys(const KeySet& keys, uint32_t rank, pb::TablePart& part) {
  part.set_keys(static_cast<uint32_t>(count_keys(keys, rank)));
  write_for_keys(keys, rank, [all = keys.data()](uint32_t i) { return all[i]; });
}

void ShardRouter::add_gradients(const TableExchange& from, uint32_t rank, size_t table) {
  Route& route = routes_[rank];
  const size_t width = specs_[table].width();
  const size_t floats = count_keys(from.keys, rank) * width + floats_in(route.blocks[table]);
  const float* gradients = from.gradients.data();
  write_floats(route.payload, floats, is_narrow(), scratch_, [&](float* next) {
    for_each_key(from.keys, rank,
                 [&](uint32_t i) { next = copy_row(gradients + i * width, width, next); });
    for (const Block& block : route.blocks[table])
      next = std::copy_n(gradients + block.begin(), block.floats, next);
  });
}

void ShardRouter::add_push(const Exchange& exchange, RunId run) {
  keeps_dense_ = is_sparse_only(exchange);
  for (uint32_t rank = 0; rank < routes_.size(); ++rank) {
    Route& route = routes_[rank];
    pb::Push& push = *route.head.mutable_push();
    set_name(run, *push.mutable_run());
    push.mutable_pulled()->set_runs(route.reply.head.version().runs());
    push.mutable_pulled()->set_dense(dense_->versions[rank]);
    push.set_sparse_only(keeps_dense_);
    route.payload.reserve(route.last_bytes);
    for (size_t table = 0; table < specs_.size(); ++table) {
      const TableExchange& from = exchange[table];
      pb::TablePart& part = *push.add_tables();
      if (from.rate_factor != 1) part.set_rate_factor(from.rate_factor);
      add_keys(from.keys, rank, part);
      write_for_keys(from.keys, rank, [&](uint32_t i) { return from.keys.occurrences(i); });
      if (!from.clicks.empty()) {
        part.set_clicks(true);
        write_for_keys(from.keys, rank, [&](uint32_t i) { return from.clicks[i]; });
      }
      if (!from.is_deferred) add_gradients(from, rank, table);
    }
  }
}

void ShardRouter::add_pull(Exchange& exchange, std::optional<RunId> run) {
  training_ = run.has_value();
  if (!std::exchange(keeps_dense_, false)) dense_ = shared_->borrow(stage_, training_);
  for (TableExchange& table : exchange) table.keys.group(partitions_);
  for (uint32_t rank = 0; rank < routes_.size(); ++rank) {
    pb::Pull& pull = *routes_[rank].head.mutable_pull();
    pull.set_sparse_only(dense_ != nullptr);
    if (run) set_name(*run, *pull.mutable_run());
    for (const TableExchange& table : exchange) add_keys(table.keys, rank, *pull.add_tables());
  }
}

std::vector<ShardRequest> ShardRouter::finish() {
  std::vector<ShardRequest> requests;
  requests.reserve(routes_.size());
  for (Route& route : routes_) {
    route.head.set_epoch(epoch_);
    route.head.set_bfloat16(is_narrow());
    if (route.head.has_push()) route.last_bytes = route.payload.size();
    requests.push_back({std::exchange(route.head, {}), route.payload.finish()});
  }
  return requests;
}

void ShardRouter::take(std::vector<ShardReply> replies, Exchange& exchange) {
  // The copy is made only now, so that a thread that never works takes no memory for it.
  if (!dense_ && !own_dense_) {
    own_dense_ = std::make_shared<DenseCopy>();
    for (const pb::TableSpec& spec : specs_)
      own_dense_->matrices.emplace_back(size_t{spec.rows()} * spec.width());
    own_dense_->versions.resize(routes_.size());
  }
  for (TableExchange& table : exchange) table.rows.resize(table.keys.size());
  for (uint32_t rank = 0; rank < routes_.size(); ++rank) {
    routes_[rank].reply = std::move(replies.at(rank));
    take_reply(rank, exchange);
  }
  if (!dense_) {
    dense_ = own_dense_;
    if (shared_->offer(stage_, training_, dense_)) own_dense_ = nullptr;
  }
  for (size_t table = 0; table < specs_.size(); ++table)
    exchange[table].matrix = dense_->matrices[table].data();
}

void ShardRouter::take_reply(uint32_t rank, Exchange& exchange) {
  Route& route = routes_[rank];
  PayloadReader payload(route.reply.payload);
  for (size_t table = 0; table < specs_.size(); ++table) {
    if (!is_dense(specs_[table])) {
      const KeySet& keys = exchange[table].keys;
      const size_t width = specs_[table].width();
      const float* next =
          read_floats(payload, count_keys(keys, rank) * width, is_narrow(), route.widened[table]);
      const float** rows = exchange[table].rows.data();
      for_each_key(keys, rank, [&](uint32_t i) { rows[i] = std::exchange(next, next + width); });
    } else if (!dense_) {
      for (const Block& block : route.blocks[table]) {
        std::copy_n(read_floats(payload, block.floats, is_narrow(), scratch_), block.floats,
                    &own_dense_->matrices[table][block.begin()]);
      }
    }
  }
  payload.require_end();
  if (!dense_) own_dense_->versions[rank] = route.reply.head.version().dense();
}

}  // namespace troupe
