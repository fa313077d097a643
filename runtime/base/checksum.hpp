#pragma once

#include "runtime/base/hash.hpp"

namespace troupe {

/// Computes the `stable_hash` of bytes that arrive one piece at a time.
class Checksum {
 public:
  Checksum() { XXH3_64bits_reset(&state_); }
  void add(std::string_view bytes) { XXH3_64bits_update(&state_, bytes.data(), bytes.size()); }
  uint64_t value() const { return XXH3_64bits_digest(&state_); }

 private:
  XXH3_state_t state_{};
};

}  // namespace troupe
