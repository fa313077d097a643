#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace troupe {

/// An allocator that aligns memory to a cache line, and leaves new elements uninitialised.
template <class T>
struct AlignedAllocator {
  using value_type = T;
  static constexpr std::align_val_t kLine{64};

  T* allocate(size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), kLine)); }
  void deallocate(T* memory, size_t /*count*/) { ::operator delete(memory, kLine); }
  void construct(T* /*element*/) {}
  bool operator==(const AlignedAllocator&) const = default;
};

/// A buffer for kernels. Resizing keeps its memory, so a step allocates nothing once the largest
/// batch has been seen.
using Floats = std::vector<float, AlignedAllocator<float>>;

/// Whether a kernel overwrites the floats that are already in its output, or adds to them.
enum class Write { kOver, kAdd };

}  // namespace troupe
