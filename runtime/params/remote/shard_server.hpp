#pragma once

#include <memory>

#include "messages/rows.pb.h"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// The other end of a ShardRouter: answers its messages from a store. Throws, and changes nothing,
/// if a message does not fit the tables. Not thread-safe: each of a shard's threads has its own.
class ShardServer {
 public:
  explicit ShardServer(std::shared_ptr<ParameterStore> store)
      : store_(std::move(store)), exchange_(store_->tables().all.size()) {}

  pb::Rows pull(const pb::Pull& pull);
  void push(const pb::Push& push);

 private:
  void take_keys(const google::protobuf::RepeatedPtrField<pb::TablePart>& parts);

  std::shared_ptr<ParameterStore> store_;
  Exchange exchange_;
};

}  // namespace troupe
