#pragma once

#include <cstddef>

namespace troupe {

/// The CPU cache to prefetch into. The values are the `locality` argument of __builtin_prefetch.
enum class CacheLevel { kL2 = 2, kL1 = 3 };

template <CacheLevel kInto = CacheLevel::kL1>
void prefetch(const void* address) {
  __builtin_prefetch(address, 0, static_cast<int>(kInto));
  // Without this statement, GCC removes a function or loop that does nothing but prefetch.
  asm volatile("");
}

/// Prefetches every cache line that holds one of the `count` items from `first`. `count` must be at
/// least 1.
template <CacheLevel kInto = CacheLevel::kL1, class T>
void prefetch(const T* first, size_t count) {
  constexpr size_t kPerLine = 64 / sizeof(T);
  for (size_t at = 0; at < count; at += kPerLine) prefetch<kInto>(first + at);
  prefetch<kInto>(first + count - 1);
}

}  // namespace troupe
