#pragma once

#include <cstdint>
#include <memory>

#include "runtime/host/key_store.hpp"

namespace troupe {

/// A limit on the memory that a process may use, and scratch storage for what does not fit.
/// Thread-safe.
class Budget {
 public:
  virtual ~Budget() = default;

  virtual uint64_t bytes() const = 0;
  /// Returns the bytes that the whole process uses now.
  virtual uint64_t used() const = 0;
  /// Opens an empty, thread-safe store, which is deleted when its last owner releases it. The store
  /// itself uses about an eighth of the budget.
  virtual std::shared_ptr<KeyStore> open_scratch() const = 0;
};

}  // namespace troupe
