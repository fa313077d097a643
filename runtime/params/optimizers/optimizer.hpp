#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "messages/graph.pb.h"
#include "runtime/params/exchange/initializer.hpp"

namespace troupe {

/// Rows of weights, each with its optimiser state and its gradient.
struct RowUpdates {
  std::span<float* const> rows;
  std::span<const float* const> gradients;
  size_t width;
  /// Plane k of a row's state starts (k + 1) * plane_stride floats after its weights.
  size_t plane_stride;
  float rate_factor = 1;
};

/// A sparse row, which its state follows, with what one update says about its key.
struct ShownRow {
  uint64_t key;
  std::span<float> weights;
  const Initializer& initializer;
  /// Of the mean loss over `batch_size` records.
  const float* gradient;
  uint32_t batch_size;
  uint32_t shows;
  uint32_t clicks;
  /// Over the row's life, these included.
  uint64_t all_shows;
  float rate_factor = 1;
};

struct Optimizer {
  std::string_view name;
  /// Floats of state for each weight. They start at 0.
  size_t planes;
  float default_learning_rate;
  /// The fields of pb::Optimizer that it reads, besides the rate and l2.
  std::array<std::string_view, 12> own_settings = {};
  /// `step` counts the partition's updates from 1. Rows that are not listed are left alone.
  void (*update)(const pb::Optimizer& settings, uint64_t step, const RowUpdates& updates) = nullptr;
  /// If set, sparse rows take this in place of `update`, and start with their first weight only.
  void (*update_shown)(const pb::Optimizer& settings, const ShownRow& row) = nullptr;
};

/// Call it before any job or node is started. The text that it views must stay.
void add_optimizer(const Optimizer& optimizer);
/// Throws a UsageError that lists the optimisers.
const Optimizer& find_optimizer(std::string_view name);
std::string optimizer_names();
/// Throws a UsageError if a setting is out of range, or is not one that the named optimiser reads.
void validate_optimizer(const pb::Optimizer& optimizer);

}  // namespace troupe
