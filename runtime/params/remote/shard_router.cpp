#include "runtime/params/remote/shard_router.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/proto_arrays.hpp"
#include "runtime/params/exchange/run_name.hpp"

namespace troupe {

ShardRouter::ShardRouter(TableSpecs specs, const Placement& placement, uint32_t shards,
                         uint64_t epoch)
    : specs_(std::move(specs)), partitions_(placement.partitions), epoch_(epoch) {
  blocks_.assign(shards, std::vector<std::vector<Block>>(specs_.size()));
  for (size_t table = 0; const auto& blocks : place_blocks(specs_, placement, {})) {
    for (const Block& block : blocks) blocks_[number(block.owner) % shards][table].push_back(block);
    ++table;
  }
  matrices_.resize(specs_.size());
}

template <class Visit>
void ShardRouter::for_each_key(const KeySet& keys, uint32_t rank, Visit visit) const {
  for (uint32_t id = rank; id < partitions_; id += static_cast<uint32_t>(blocks_.size())) {
    for (const uint32_t i : keys.in(PartitionId{id})) visit(i);
  }
}

void ShardRouter::add_keys(const KeySet& keys, uint32_t rank, pb::TablePart& part) const {
  for_each_key(keys, rank, [&](uint32_t i) { part.add_keys(keys.key(i)); });
}

std::vector<pb::Pull> ShardRouter::pulls(Exchange& exchange, std::optional<RunId> run) {
  scoring_ = !run;
  for (TableExchange& table : exchange) table.keys.group(partitions_);
  std::vector<pb::Pull> pulls(blocks_.size());
  for (uint32_t rank = 0; rank < pulls.size(); ++rank) {
    pb::Pull& pull = pulls[rank];
    pull.set_epoch(epoch_);
    pull.set_sparse_only(matrices_are_final_);
    if (run) set_name(*run, *pull.mutable_run());
    for (const TableExchange& table : exchange) add_keys(table.keys, rank, *pull.add_tables());
  }
  return pulls;
}

void ShardRouter::take(std::vector<pb::Rows> replies, Exchange& exchange) {
  replies_ = std::move(replies);
  for (size_t table = 0; table < specs_.size(); ++table) {
    // The copy is made only now, so that a thread that never works takes no memory for it.
    matrices_[table].resize(size_t{specs_[table].rows()} * specs_[table].width());
    exchange[table].matrix = matrices_[table].data();
    exchange[table].rows.resize(exchange[table].keys.size());
    if (is_dense(specs_[table]) && matrices_are_final_) continue;
    for (uint32_t rank = 0; rank < replies_.size(); ++rank) {
      if (std::cmp_not_equal(replies_[rank].tables_size(), specs_.size())) {
        throw Error("shard {} has another model's tables", rank);
      }
      take_part(replies_[rank].tables(static_cast<int>(table)), rank, table, exchange[table]);
    }
  }
  matrices_are_final_ = scoring_;
}

void ShardRouter::take_part(const pb::TablePart& part, uint32_t rank, size_t table,
                            TableExchange& exchange) {
  std::span<const float> left = view(part.values());
  const auto next = [&](size_t floats) {
    if (left.size() < floats) throw Error("shard {} sent too few weights", rank);
    return std::exchange(left, left.subspan(floats)).data();
  };
  const size_t width = specs_[table].width();
  for_each_key(exchange.keys, rank, [&](uint32_t i) { exchange.rows[i] = next(width); });
  for (const Block& block : blocks_[rank][table]) {
    std::copy_n(next(block.floats), block.floats, &matrices_[table][block.begin()]);
  }
}

std::vector<pb::Push> ShardRouter::pushes(const Exchange& exchange, RunId run) const {
  std::vector<pb::Push> pushes(blocks_.size());
  for (uint32_t rank = 0; rank < pushes.size(); ++rank) {
    pb::Push& push = pushes[rank];
    push.set_epoch(epoch_);
    set_name(run, *push.mutable_run());
    if (rank < replies_.size()) push.set_pulled_version(replies_[rank].version());
    for (size_t table = 0; table < specs_.size(); ++table) {
      const TableExchange& from = exchange[table];
      const size_t width = specs_[table].width();
      pb::TablePart& part = *push.add_tables();
      add_keys(from.keys, rank, part);
      if (from.rate_factor != 1) part.set_rate_factor(from.rate_factor);
      size_t floats = view(part.keys()).size() * width;
      for (const Block& block : blocks_[rank][table]) floats += block.floats;
      float* next = extend(*part.mutable_values(), floats);
      for_each_key(from.keys, rank, [&](uint32_t i) {
        part.add_counts(from.keys.occurrences(i));
        if (!from.clicks.empty()) part.add_clicks(from.clicks[i]);
        next = std::copy_n(&from.gradients[i * width], width, next);
      });
      for (const Block& block : blocks_[rank][table]) {
        next = std::copy_n(&from.gradients[block.begin()], block.floats, next);
      }
    }
  }
  return pushes;
}

}  // namespace troupe
