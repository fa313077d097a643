#pragma once

#include <memory>

#include "messages/rows.pb.h"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// Answers a ShardRouter's messages from a ParameterStore. If a message does not fit the tables, it
/// throws and changes nothing. Not thread-safe: each of a shard's threads has its own.
class ShardServer {
 public:
  explicit ShardServer(std::shared_ptr<ParameterStore> store)
      : store_(std::move(store)), exchange_(store_->tables().all.size()) {}

  pb::Rows pull(const pb::Pull& pull);
  pb::Pushed push(const pb::Push& push);

 private:
  void take_keys(const google::protobuf::RepeatedPtrField<pb::TablePart>& parts);

  std::shared_ptr<ParameterStore> store_;
  Exchange exchange_;
};

}  // namespace troupe
