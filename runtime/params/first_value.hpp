#pragma once

#include <cstdint>
#include <span>

#include "messages/stored.pb.h"

namespace troupe {

/// The values that a table's rows start with. They follow from (seed, table name, key) alone.
class FirstValue {
 public:
  FirstValue(uint64_t seed, const pb::TableSpec& table);
  void fill(uint64_t key, std::span<float> row) const;

 private:
  uint64_t table_seed_;
  float range_;
};

}  // namespace troupe
