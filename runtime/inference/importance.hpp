#pragma once

#include <functional>
#include <string>
#include <vector>

#include "messages/wire.pb.h"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// A model's scores when one column's values are shuffled among the records.
struct ShuffledColumn {
  std::string name;
  pb::Scores scores;
};

/// The permutation importance of each of a model's columns or slots.
struct Importances {
  pb::Scores unshuffled;
  /// The columns, with the one that the model needs most first.
  std::vector<ShuffledColumn> columns;

  /// The name of the score by which they are ranked: auc, accuracy, rmse or loss.
  std::string score_name() const;
  double score_of(const pb::Scores& scores) const;
  /// Returns how much worse the score became when `column` was shuffled.
  double fall_of(const ShuffledColumn& column) const;
};

/// Scores the model in `store` on `records`, and again with each column shuffled. `check` is called
/// before each scoring, and may throw.
Importances measure_importances(const pb::Job& job, ParameterStore& store, const pb::Batch& records,
                                const std::function<void()>& check);

}  // namespace troupe
