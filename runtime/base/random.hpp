#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>

namespace troupe {

inline constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

/// SplitMix64's bijection. Shuffles, placement and first values follow from it: never change it.
constexpr uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// Maps a hash evenly onto [0, bound), by its high half.
constexpr uint32_t scale_down(uint64_t hash, uint32_t bound) {
  return static_cast<uint32_t>(((hash >> 32) * bound) >> 32);
}

/// Random numbers that follow from a name such as (seed, pass, task). Unlike the standard library's
/// distributions and shuffle, they are the same with every compiler.
class Random {
 public:
  constexpr Random(std::initializer_list<uint64_t> name) {
    for (const uint64_t part : name) state_ = next() ^ part;
  }

  constexpr uint64_t next() { return mix(state_ += kGoldenRatio); }
  uint32_t below(uint32_t bound) { return scale_down(next(), bound); }
  /// Uniform in [0, 1).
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
