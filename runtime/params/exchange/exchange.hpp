#pragma once

// This folder describes what passes between a model and its parameters in one step: the keys that a
// batch needs, their weights, and their gradients. It also decides which partition holds each key,
// and which values a new row starts with.
//
// Neither of those decisions depends on timing or on the process that makes it, so trainers and
// shards agree without asking each other.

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

/// The keys and weights that one batch reads from a table, and the gradients that it gives back.
struct TableExchange {
  /// For a sparse table, `keys` lists the keys that the batch needs. A pull points `rows` at the
  /// weights of each.
  KeySet keys;
  std::vector<const float*> rows;
  /// For a dense table, a pull points this at the whole matrix.
  const float* matrix = nullptr;
  /// The gradients: a row for each key of a sparse table, or the whole matrix of a dense one.
  Floats gradients;
  /// Whether a layer has written gradients in this step. If so, the next layer must add to them.
  bool has_gradients = false;
  /// Whether this dense table's gradients are left out of the push, to be pushed with a later run.
  bool is_deferred = false;
  /// The factor by which the schedule scales the learning rate for these gradients.
  float rate_factor = 1;
  /// How often each key occurred in records labelled 1. It is filled in only for an optimiser that
  /// counts clicks.
  std::vector<uint32_t> clicks;

  /// Each key's row in the table, or null if it had none. The pull records these, so that the push
  /// need not look the keys up again.
  std::vector<float*> stored;
  /// Holds the values that `rows` points to for keys that had no row.
  Floats stand_ins;

  /// Tells a layer that is about to write all of the gradients whether to overwrite or add.
  Write start_gradients() {
    return std::exchange(has_gradients, true) ? Write::kAdd : Write::kOver;
  }
  /// Returns the gradients for a layer that only adds to them. They are zeroed first, unless
  /// another layer has written them in this step.
  float* gradient_sums() {
    if (start_gradients() == Write::kOver) std::fill(gradients.begin(), gradients.end(), 0.0F);
    return gradients.data();
  }
};

/// An Exchange has one entry for each of the model's tables.
using Exchange = std::vector<TableExchange>;

/// Whether a push of `exchange` leaves the dense parameters as they are.
inline bool is_sparse_only(const Exchange& exchange) {
  return std::ranges::any_of(exchange, &TableExchange::is_deferred);
}

/// What a pull returns for a key that has no row.
enum class Unseen { kInitialValue, kZeros };

}  // namespace troupe
