#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "messages/graph.pb.h"

namespace troupe {

/// Rows of weights, each with its optimiser state and its gradient.
struct RowUpdates {
  std::span<float* const> rows;
  std::span<const float* const> gradients;
  size_t width;
  /// Plane k of a row's state starts (k + 1) * plane_stride floats after its weights.
  size_t plane_stride;
};

struct Optimizer {
  std::string_view name;
  /// Floats of state for each weight. They start at 0.
  size_t planes;
  float default_learning_rate;
  /// The fields of pb::Optimizer that it reads, besides the rate and l2.
  std::array<std::string_view, 3> own_settings;
  /// `step` counts the partition's updates from 1. Rows that are not listed are left alone.
  void (*update)(const pb::Optimizer& settings, uint64_t step, const RowUpdates& updates);
};

/// Throws a UsageError that lists the optimisers.
const Optimizer& find_optimizer(std::string_view name);
std::string optimizer_names();

}  // namespace troupe
