#pragma once

#include <google/protobuf/message_lite.h>

#include <memory>

#include "runtime/base/error.hpp"
#include "runtime/clients/cluster_options.hpp"

namespace troupe {

/// Sends requests from outside the cluster to a custom role that was added with `add_role`. Not
/// thread-safe.
class RoleClient {
 public:
  RoleClient(const ClusterOptions& options, std::string role);
  RoleClient(const RoleClient&) = delete;
  RoleClient& operator=(const RoleClient&) = delete;
  ~RoleClient();

  /// Sends a request and returns its reply. It waits for a node that has the role, and keeps using
  /// that node while it lives. Throws an Error if the role refuses or its node is lost, because a
  /// request is never sent twice.
  template <class Reply>
  Reply ask(const google::protobuf::MessageLite& request) {
    Reply reply;
    call(request, reply);
    return reply;
  }

 private:
  void call(const google::protobuf::MessageLite& request, google::protobuf::MessageLite& reply);

  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
