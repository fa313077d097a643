#pragma once

#include <cstdint>
#include <memory>

#include "runtime/host/key_store.hpp"

namespace troupe {

/// The memory that a process may take, and a place for what does not fit. Thread-safe.
class Budget {
 public:
  virtual ~Budget() = default;

  virtual uint64_t bytes() const = 0;
  /// By the whole process, now.
  virtual uint64_t used() const = 0;
  /// Empty, thread-safe, and gone with its last owner. It takes about an eighth of the budget.
  virtual std::shared_ptr<KeyStore> open_scratch() const = 0;
};

}  // namespace troupe
