#pragma once

#include "runtime/params/tables/damping.hpp"

namespace troupe {

/// The factors for the learning rates of the sparse rows in one update. They depend on how often
/// each row's id has occurred. Rows with the same factor form a group, which the optimiser updates
/// in one call.
struct RowRates {
  /// An id is rare until it has occurred this many times.
  static constexpr uint64_t kRareBelow = 1024;

  float table_factor;
  /// The factor from the job's schedule or its cool-down.
  float batch_factor;
  /// Whether `batch_factor` leaves out the rows of rare ids. A cool-down does: those rows still
  /// have much to learn, and they hardly move the mean prediction.
  bool spares_rare_rows;
  const Damping& damping;

  /// Whether every row is in group 0.
  bool are_all_equal() const { return !damping.affects_rows() && !treats_rare_rows_apart(); }
  /// Returns the group of a row whose id has occurred `count` times. Each level of damping has two
  /// groups, and the odd one is for the rows that are spared.
  uint32_t group_of(uint64_t count) const {
    return 2 * damping.level_of(count) + (treats_rare_rows_apart() && count < kRareBelow ? 1 : 0);
  }
  float factor_of(uint32_t group) const {
    return table_factor * (group % 2 == 0 ? batch_factor : 1) * Damping::factor_of(group / 2);
  }
  bool treats_rare_rows_apart() const { return spares_rare_rows && batch_factor != 1; }
};

}  // namespace troupe
