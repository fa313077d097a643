#pragma once

#include <memory>
#include <mutex>

#include "runtime/base/aligned_vector.hpp"

namespace troupe {

/// The dense weights as a trainer has pulled them from all the shards.
struct DenseCopy {
  /// One matrix for each table. That of a sparse table is empty.
  std::vector<Floats> matrices;
  /// For each shard, how many dense updates it had been pushed when it was read.
  std::vector<uint64_t> versions;
};

/// Lets the threads of one trainer share copies of the dense weights, so that they pull fewer.
/// Thread-safe.
///
/// In a stage that only scores, the weights do not change, so one copy serves everybody. In
/// training, each use of a copy is followed by an update, which the later users then miss. So a
/// copy is lent only a few times, in proportion to the updates that runs miss in any case.
class SharedDense {
 public:
  /// Sets how many threads may borrow a copy in training, besides the one that pulled it.
  void set_loans(uint32_t loans) {
    const std::lock_guard lock(mutex_);
    loans_ = loans;
  }

  /// Returns the newest copy of `stage` if it may be used again, and otherwise null.
  std::shared_ptr<const DenseCopy> borrow(uint32_t stage, bool training) {
    const std::lock_guard lock(mutex_);
    if (stage != stage_ || (training && lent_ >= loans_)) return nullptr;
    if (training) ++lent_;
    return newest_;
  }

  /// Takes a copy that has just been pulled in `stage`. Returns false if nobody could borrow it, so
  /// that the caller may write over it later.
  bool offer(uint32_t stage, bool training, const std::shared_ptr<const DenseCopy>& copy) {
    const std::lock_guard lock(mutex_);
    const bool wanted = !training || loans_ > 0;
    stage_ = stage;
    newest_ = wanted ? copy : nullptr;
    lent_ = 0;
    return wanted;
  }

 private:
  std::mutex mutex_;
  uint32_t loans_ = 0;
  uint32_t stage_ = 0;
  std::shared_ptr<const DenseCopy> newest_;
  uint32_t lent_ = 0;
};

}  // namespace troupe
