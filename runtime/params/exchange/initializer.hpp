#pragma once

#include <cstdint>
#include <span>

#include "messages/stored.pb.h"

namespace troupe {

/// The values that a table's rows start with. They follow from (seed, table name, key) alone.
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
