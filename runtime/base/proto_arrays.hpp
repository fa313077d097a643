#pragma once

// Protobuf's packed arrays as plain memory.

#include <google/protobuf/repeated_field.h>

#include <span>

#include "runtime/base/error.hpp"

namespace troupe {

/// Half of what a connection carries in one message.
inline constexpr size_t kMaxPackedBytes = size_t{256} << 20;

template <class Number>
std::span<const Number> view(const google::protobuf::RepeatedField<Number>& field) {
  return {field.data(), static_cast<size_t>(field.size())};
}

/// Adds `count` numbers that are not yet set, and returns the first.
template <class Number>
Number* extend(google::protobuf::RepeatedField<Number>& field, size_t count) {
  if (count > kMaxPackedBytes / sizeof(Number)) {
    throw Error(
        "one run needs more than {} MiB of one table from one shard\n  use more shards, or a "
        "smaller --batch-size or --push-every",
        kMaxPackedBytes >> 20);
  }
  if (count == 0) return nullptr;
  field.Reserve(field.size() + static_cast<int>(count));
  return field.AddNAlreadyReserved(static_cast<int>(count));
}

}  // namespace troupe
