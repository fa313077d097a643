#pragma once

// This folder holds the optimisers, one in each file. An optimiser is a rule that updates weights
// from their gradients.
//
// An optimiser keeps no state itself. Its state is stored beside the weights, in planes: a plane
// has one float for each weight. So the state is sharded, saved and loaded along with the rows.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "messages/graph.pb.h"
#include "runtime/params/exchange/initializer.hpp"

namespace troupe {

/// The rows that one update changes. Each has `width` weights, their optimiser state and a
/// gradient.
struct RowUpdates {
  std::span<float* const> rows;
  std::span<const float* const> gradients;
  size_t width;
  /// Plane k of a row's state starts (k + 1) * plane_stride floats after its weights.
  size_t plane_stride;
  float rate_factor = 1;
};

/// One sparse row to update, with its key's shows and clicks. A show is an occurrence of the key,
/// and a click is a show in a record labelled 1. The row's optimiser state follows its weights in
/// memory.
struct ShownRow {
  uint64_t key;
  std::span<float> weights;
  const Initializer& initializer;
  /// The gradient of the mean loss over `batch_size` records.
  const float* gradient;
  uint32_t batch_size;
  uint32_t shows;
  uint32_t clicks;
  /// The key's shows over the row's whole life, including those of this update.
  uint64_t all_shows;
  float rate_factor = 1;
};

/// An update rule that --optimizer can name.
struct Optimizer {
  std::string_view name;
  /// How many floats of state the optimiser keeps for each weight. They start at 0.
  size_t planes;
  float default_learning_rate;
  /// The fields of pb::Optimizer that this optimiser reads, besides `learning_rate` and `l2`.
  std::array<std::string_view, 12> own_settings = {};
  /// Applies the gradients in `updates`, and leaves all other rows alone. `step` counts the
  /// partition's updates from 1.
  void (*update)(const pb::Optimizer& settings, uint64_t step, const RowUpdates& updates) = nullptr;
  /// If set, this updates sparse rows in place of `update`. A new row then gets an initial value
  /// for its first weight only, and the rest start at 0.
  void (*update_shown)(const pb::Optimizer& settings, const ShownRow& row) = nullptr;
  /// Whether its steps shrink as gradients add up, as Adagrad's do. Smaller steps can be applied
  /// later without harm, so stale gradients are then damped less as training goes on.
  bool steps_shrink = false;
};

/// Registers an optimiser. Call it before any job or node is started. The text that its string
/// views point to must stay valid for as long as the program runs.
void add_optimizer(const Optimizer& optimizer);
/// Returns the optimiser called `name`. If there is none, throws a UsageError that lists them all.
const Optimizer& find_optimizer(std::string_view name);
std::string optimizer_names();
/// Throws a UsageError if a setting is out of range, or is not one that the named optimiser reads.
void validate_optimizer(const pb::Optimizer& optimizer);

}  // namespace troupe
