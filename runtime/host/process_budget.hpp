#pragma once

#include <atomic>

#include "runtime/host/budget.hpp"

namespace troupe {

/// A Budget that measures this process's resident memory. Its scratch store is a RocksDB database
/// in a TempFolder.
class ProcessBudget final : public Budget {
 public:
  /// The smallest budget that is allowed. The program and its buffers take about half of it.
  static constexpr uint64_t kLeastBytes = uint64_t{64} << 20;

  /// Throws a UsageError if `bytes` is less than kLeastBytes, and an Error if no temporary folder
  /// can be made.
  explicit ProcessBudget(uint64_t bytes);

  uint64_t bytes() const override { return bytes_; }
  /// Returns the resident memory, and warns the first time that it is more than 20% over the
  /// budget.
  uint64_t used() const override;
  std::shared_ptr<KeyStore> open_scratch() const override;

 private:
  uint64_t bytes_;
  mutable std::atomic<bool> warned_ = false;
};

}  // namespace troupe
