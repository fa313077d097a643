#pragma once

#include "messages/kv.pb.h"
#include "runtime/kv/push_rule.hpp"
#include "runtime/params/tables/partition.hpp"

namespace troupe {

/// One server's rows of a key-value table. Not thread-safe.
class KvRows {
 public:
  static constexpr uint32_t kMaxWidth = 1 << 20;

  /// Throws if the table's description is wrong.
  KvRows(const pb::KvTableSpec& spec, const PushRules& own_rules);
  KvRows(const KvRows&) = delete;
  KvRows& operator=(const KvRows&) = delete;
  ~KvRows() = default;

  pb::KvRows pull(const pb::KvPull& pull);
  /// Throws, and changes nothing, if the values are not one row for each id.
  void push(const pb::KvPush& push);

  /// `take` may move from its chunk.
  void save(const std::function<void(pb::RowChunk&)>& take) const;
  void load(const pb::RowChunk& chunk);

 private:
  TableExchange& look_up();
  void optimize(const pb::KvPush& push);

  size_t width_;
  /// Empty for an optimiser.
  PushRule rule_;
  Tables tables_;
  Partition partition_{PartitionId{0}, tables_};
  Exchange exchange_{1};
  std::vector<uint32_t> numbers_;
};

/// Throws unless `values` floats are one row for each of `ids` ids.
void require_rows(const std::string& table, size_t width, size_t ids, size_t values);

}  // namespace troupe
