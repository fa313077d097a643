#pragma once

#include <cstdint>
#include <span>

#include "messages/stored.pb.h"

namespace troupe {

/// Computes the initial values of a table's rows. They depend only on the seed, the table's name
/// and the key, so every process computes the same ones.
class Initializer {
 public:
  Initializer(uint64_t seed, const pb::TableSpec& table);
  void fill(uint64_t key, std::span<float> row) const;
  bool is_zero() const { return range_ == 0 && stddev_ == 0 && value_ == 0; }

 private:
  uint64_t table_seed_;
  float range_;
  float stddev_;
  float value_;
};

}  // namespace troupe
