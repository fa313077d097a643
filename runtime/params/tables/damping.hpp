#pragma once

#include <cstdint>

#include "runtime/params/optimizers/optimizer.hpp"

namespace troupe {

/// How out of date the weights were that an update's gradients were computed from.
struct Delay {
  /// How many other updates were applied between the pull and the push.
  uint32_t updates = 0;
  /// Set if the update is a difference that several steps made, as in geo mode. Differences from
  /// the same weights each go the whole way, so the dense ones are always averaged.
  bool is_difference = false;
  /// The same count for the dense parameters, which not every update changes.
  uint32_t dense_updates = 0;
};

/// Decides how much to lower the learning rate of a stale update.
///
/// Gradients that are computed from the same weights all correct the same error, so applying many
/// at full size overshoots. A few may overlap freely. Beyond that number, the rate is divided so
/// that together they move a weight no further than the few would. Every update changes all the
/// dense weights, but it meets a sparse row only as often as that row occurs. So rare rows, which
/// are most rows, keep their full rate. docs/concurrency.md has the measurements behind the
/// constants.
class Damping {
 public:
  /// `steps` is the number of updates over the model's life, including this one.
  Damping(Delay delay, uint64_t steps, const Optimizer& optimizer);

  /// Whether any sparse row's rate is lowered.
  bool affects_rows() const { return stale_ > tolerated_; }
  /// The factor for the rate of the dense parameters.
  float dense_factor() const;
  /// How strongly to damp a row whose id has occurred `count` times. It is 0 for the full rate.
  /// Rows are sorted into levels so that all the rows of a level can be updated in one call.
  uint32_t level_of(uint64_t count) const;
  /// The factor for the rate of the rows of a level. It halves with every second level.
  static float factor_of(uint32_t level);

 private:
  float stale_;
  float steps_;
  float tolerated_;
  bool is_difference_;
};

}  // namespace troupe
