#pragma once

#include <cstddef>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

namespace troupe {

/// Zeroed memory straight from the kernel, in huge pages where it is large enough. Tables are read
/// at random, so with small pages most reads would miss the TLB.
class Pages {
 public:
  Pages() = default;
  explicit Pages(size_t bytes);
  Pages(Pages&& other) noexcept { *this = std::move(other); }
  Pages& operator=(Pages&& other) noexcept;
  ~Pages();

  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  std::span<std::byte> mapping_;
  void* data_ = nullptr;
};

/// Hands out zeroed floats that never move and live as long as it does. All partitions share one,
/// so that a small table does not take a huge page in each. Thread-safe.
class Arena {
 public:
  /// Aligned to a cache line.
  float* allocate(size_t floats);

 private:
  std::mutex mutex_;
  std::vector<Pages> slabs_;
  std::span<float> free_;
};

}  // namespace troupe
