#pragma once

#include "messages/rows.pb.h"
#include "runtime/base/payload.hpp"

namespace troupe {

using ShardRequest = WithPayload<pb::PushPull>;
using ShardReply = WithPayload<pb::Rows>;

}  // namespace troupe
