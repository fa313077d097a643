#pragma once

// The key-value store's pulls and pushes as they travel, with their ids and rows in a payload.

#include "messages/kv.pb.h"
#include "runtime/base/payload.hpp"

namespace troupe {

using KvPullRequest = WithPayload<pb::KvPull>;
using KvPullReply = WithPayload<pb::KvRows>;
using KvPushRequest = WithPayload<pb::KvPush>;

/// The ids of a push, and their rows laid end to end.
struct PushedRows {
  std::span<const uint64_t> ids;
  std::span<const float> values;
};

/// Throws if the payload does not fit the head. The result points into the payload.
inline PushedRows rows_in(const KvPushRequest& push) {
  PayloadReader payload(push.payload);
  const auto ids = payload.take<uint64_t>(push.head.ids_in_payload());
  return {ids, payload.take_rest<float>()};
}

}  // namespace troupe
