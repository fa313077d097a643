#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>

namespace troupe {

inline constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

/// Scrambles the bits of `x` with SplitMix64's one-to-one function. Shuffles, the placement of keys
/// and initial weights all depend on it, so it must never change.
constexpr uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// Maps a hash evenly onto [0, bound), using its high 32 bits.
constexpr uint32_t scale_down(uint64_t hash, uint32_t bound) {
  return static_cast<uint32_t>(((hash >> 32) * bound) >> 32);
}

/// A random number generator that is seeded with a list of numbers, such as (seed, pass, task).
/// Unlike the standard library's distributions and shuffle, it gives the same results with every
/// compiler.
class Random {
 public:
  constexpr Random(std::initializer_list<uint64_t> name) {
    for (const uint64_t part : name) state_ = next() ^ part;
  }

  constexpr uint64_t next() { return mix(state_ += kGoldenRatio); }
  uint32_t below(uint32_t bound) { return scale_down(next(), bound); }
  /// Returns a number that is uniform in [0, 1).
  double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  template <class T>
  void shuffle(std::span<T> items) {
    for (auto left = static_cast<uint32_t>(items.size()); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  uint64_t state_ = 0;
};

}  // namespace troupe
