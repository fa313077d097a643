#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace troupe {

/// Hashes bytes with XXH3. Saved models store the results as ids and checksums, so this function
/// must never change.
inline uint64_t stable_hash(std::string_view bytes, uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace troupe
