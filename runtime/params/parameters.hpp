#pragma once

#include <vector>

#include "messages/stored.pb.h"
#include "runtime/floats.hpp"
#include "runtime/ids.hpp"
#include "runtime/params/key_set.hpp"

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
  /// Sparse: whether a layer has written them in this step, so that the next must add to them.
  bool has_gradients = false;

  /// The pull's notes for the push: each key's stored row, or null where it had none.
  std::vector<float*> stored;
  /// What `rows` point to for keys that had no row.
  Floats stand_ins;
};

/// One entry for each of the model's tables.
using Exchange = std::vector<TableExchange>;

/// What a key with no row reads as.
enum class Unseen { kFirstValue, kZeros };

/// How a trainer reaches the model. Thread-safe, given an Exchange for each thread.
class Parameters {
 public:
  virtual ~Parameters() = default;
  /// Fills in `rows` and `matrix`, which stay valid until the next pull. Changes no table.
  virtual void pull(Exchange& exchange, Unseen unseen) = 0;
  /// Applies the gradients of a pulled exchange. A partition that already has `run` drops them.
  virtual void push(RunId run, const Exchange& exchange) = 0;
};

}  // namespace troupe
