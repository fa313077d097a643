#pragma once

#include <memory>

#include "runtime/params/remote/push_pull.hpp"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// Answers a ShardRouter's requests from a ParameterStore. Not thread-safe: each of a shard's
/// threads has its own.
class ShardServer {
 public:
  explicit ShardServer(std::shared_ptr<ParameterStore> store)
      : store_(std::move(store)), exchange_(store_->tables().all.size()) {}

  /// Applies the request's push, and then reads the weights for its pull. Throws if the request
  /// does not fit the tables. A push that does not fit changes nothing.
  ShardReply serve(const ShardRequest& request);

 private:
  using Parts = google::protobuf::RepeatedPtrField<pb::TablePart>;

  void require_own_tables(const Parts& parts) const;
  /// Returns the number of floats that table `table` has for `keys` keys, or in its dense blocks.
  size_t floats_of(size_t table, size_t keys, bool sparse_only) const;
  void read_push(const pb::Push& push, bool bfloat16, PayloadReader& payload);
  uint32_t apply_push(const pb::Push& push);
  void pull(const pb::Pull& pull, bool bfloat16, PayloadReader& payload, ShardReply& reply);

  std::shared_ptr<ParameterStore> store_;
  Exchange exchange_;
  Floats scratch_;
};

}  // namespace troupe
