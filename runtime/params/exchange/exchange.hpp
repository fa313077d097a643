#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "messages/stored.pb.h"
#include "runtime/base/aligned_vector.hpp"
#include "runtime/base/ids.hpp"
#include "runtime/params/exchange/key_set.hpp"

namespace troupe {

using TableSpecs = std::vector<pb::TableSpec>;

inline bool is_dense(const pb::TableSpec& table) { return table.has_rows(); }

/// What one batch reads from a table and gives back to it.
struct TableExchange {
  /// Sparse: the keys wanted, and after a pull the weights of each.
  KeySet keys;
  std::vector<const float*> rows;
  /// Dense: after a pull, the whole matrix.
  const float* matrix = nullptr;
  /// A row for each key, or the whole matrix.
  Floats gradients;
  /// Whether a layer has written them in this step, so that the next must add to them.
  bool has_gradients = false;
  /// What the schedule makes of the rate for them.
  float rate_factor = 1;
  /// For an optimiser that counts them: each key's occurrences in records labelled 1.
  std::vector<uint32_t> clicks;

  /// The pull's notes for the push: each key's stored row, or null where it had none.
  std::vector<float*> stored;
  /// What `rows` point to for keys that had no row.
  Floats stand_ins;

  /// For a layer that is about to write all of the gradients.
  Write start_gradients() {
    return std::exchange(has_gradients, true) ? Write::kAdd : Write::kOver;
  }
  /// For one that adds to some.
  float* gradient_sums() {
    if (start_gradients() == Write::kOver) std::fill(gradients.begin(), gradients.end(), 0.0F);
    return gradients.data();
  }
};

/// One entry for each of the model's tables.
using Exchange = std::vector<TableExchange>;

/// What a key with no row reads as.
enum class Unseen { kInitialValue, kZeros };

}  // namespace troupe
