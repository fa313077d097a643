#pragma once

#include <atomic>

#include "runtime/host/budget.hpp"

namespace troupe {

/// Counts this process's resident memory. Its scratch is RocksDB in a TempFolder.
class ProcessBudget final : public Budget {
 public:
  /// The program and its buffers take about half of this.
  static constexpr uint64_t kLeastBytes = uint64_t{64} << 20;

  /// Throws a UsageError if no job could keep it, and an Error if there is no place for scratch.
  explicit ProcessBudget(uint64_t bytes);

  uint64_t bytes() const override { return bytes_; }
  /// Warns once, when that is a fifth too much.
  uint64_t used() const override;
  std::shared_ptr<KeyStore> open_scratch() const override;

 private:
  uint64_t bytes_;
  mutable std::atomic<bool> warned_ = false;
};

}  // namespace troupe
