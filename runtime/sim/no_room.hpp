#pragma once

#include "runtime/host/budget.hpp"
#include "runtime/host/memory_disk.hpp"

namespace troupe {

/// A Budget that is always used up, so that tables keep only the rows that are in use. Its scratch
/// store is in memory, and is not thread-safe.
class NoRoom final : public Budget {
 public:
  uint64_t bytes() const override { return 1024; }
  uint64_t used() const override { return bytes(); }

  std::shared_ptr<KeyStore> open_scratch() const override {
    struct Scratch {
      MemoryDisk disk;
      std::unique_ptr<KeyStore> keys = disk.open_keys("scratch", KeyStore::Use::kScratch);
    };
    const auto scratch = std::make_shared<Scratch>();
    scratch->disk.changes_left = writes;
    return {scratch, scratch->keys.get()};
  }

  /// The number of writes that a scratch store accepts before it fails as a full disk does.
  size_t writes = SIZE_MAX;
};

}  // namespace troupe
