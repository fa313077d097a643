#pragma once

// These functions read and write Protobuf's repeated number fields as plain memory.

#include <google/protobuf/repeated_field.h>

#include <span>

#include "runtime/base/error.hpp"

namespace troupe {

/// The most that `extend` adds to a field. It is half of the largest message that a connection
/// carries.
inline constexpr size_t kMaxPackedBytes = size_t{256} << 20;

template <class Number>
std::span<const Number> view(const google::protobuf::RepeatedField<Number>& field) {
  return {field.data(), static_cast<size_t>(field.size())};
}

/// Appends `count` uninitialised numbers to `field`, and returns a pointer to the first, or null if
/// `count` is 0. Throws if they would take more than kMaxPackedBytes.
template <class Number>
Number* extend(google::protobuf::RepeatedField<Number>& field, size_t count) {
  if (count > kMaxPackedBytes / sizeof(Number)) {
    throw Error(
        "one pull or push needs more than {} MiB of one table on one shard\n  use more shards, or "
        "a "
        "smaller --batch-size or --push-every",
        kMaxPackedBytes >> 20);
  }
  if (count == 0) return nullptr;
  field.Reserve(field.size() + static_cast<int>(count));
  return field.AddNAlreadyReserved(static_cast<int>(count));
}

}  // namespace troupe
