#pragma once

#include <google/protobuf/message_lite.h>

#include <memory>

#include "runtime/base/error.hpp"
#include "runtime/clients/cluster_options.hpp"

namespace troupe {

/// Asks a role of `add_role` from outside the cluster. Not thread-safe.
class RoleClient {
 public:
  RoleClient(const ClusterOptions& options, std::string role);
  RoleClient(const RoleClient&) = delete;
  RoleClient& operator=(const RoleClient&) = delete;
  ~RoleClient();

  /// Waits for a node that has the role, and stays with it while it lives. Throws an Error if the
  /// role refuses, or its node is lost: a request is never sent twice.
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
