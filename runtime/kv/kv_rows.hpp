#pragma once

#include "runtime/kv/kv_messages.hpp"
#include "runtime/kv/push_rule.hpp"
#include "runtime/params/tables/partition.hpp"

namespace troupe {

/// One server's rows of a key-value table. Not thread-safe.
class KvRows {
 public:
  static constexpr uint32_t kMaxWidth = 1 << 20;

  /// Makes an empty table. `own_rules` are the server's custom push rules. Throws if `spec` is
  /// invalid.
  KvRows(const pb::KvTableSpec& spec, const PushRules& own_rules);
  KvRows(const KvRows&) = delete;
  KvRows& operator=(const KvRows&) = delete;
  ~KvRows() = default;

  /// Writes the row of each id to `rows`, which must have room for them.
  void pull(std::span<const uint64_t> ids, float* rows);
  /// Applies a push. Throws, and changes nothing, unless its values are exactly one row for each
  /// id.
  void push(const pb::KvPush& push, PushedRows rows);

  /// Passes all the rows to `take`, one chunk at a time. `take` may move from the chunk.
  void save(const std::function<void(pb::RowChunk&)>& take) const;
  void load(const pb::RowChunk& chunk);

 private:
  TableExchange& look_up();
  void optimize(PushedRows rows);

  size_t width_;
  /// The table's push rule. It is empty if the table uses an optimiser instead.
  PushRule rule_;
  Tables tables_;
  Partition partition_{PartitionId{0}, tables_};
  Exchange exchange_{1};
  std::vector<uint32_t> numbers_;
};

/// Throws unless `values` floats make exactly one row of `width` floats for each of `ids` ids.
void require_rows(const std::string& table, size_t width, size_t ids, size_t values);

}  // namespace troupe
