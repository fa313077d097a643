#pragma once

#include <caf/message.hpp>
#include <optional>
#include <typeinfo>

#include "runtime/net/link.hpp"

namespace troupe {

/// A Protobuf type that some protocol takes or answers with.
struct WireType {
  /// The role that takes it, or null for a reply.
  const std::type_info* role;
  /// Throws if the bytes are not such a message.
  caf::message (*parse)(const Arrival& arrival);
  const WireMessage& (*view)(const void* element);
};

/// These give null for anything else.
const WireType* find_wire_type(std::string_view name);
const WireType* find_wire_type(const caf::type_erased_tuple& content);

}  // namespace troupe
