#pragma once

#include <string>

#include "runtime/base/random.hpp"

namespace troupe {

/// What lies behind a generated row's label.
struct Truth {
  /// The probability from which the label was drawn. No model can rank rows better than this value
  /// does.
  float probability;
  bool is_yes;
};

/// Generates rows in Criteo's format, with skewed ids and a built-in signal that a model can learn.
/// The seed decides the rows, but the signal is the same for every seed.
class ClickGenerator {
 public:
  static constexpr const char* kHeader = "";

  explicit ClickGenerator(uint64_t seed) : random_{seed} {}

  /// Appends one row and its newline.
  Truth append_row(std::string& text);

 private:
  /// Appends a row's 13 counts, and returns what they add to the logit of a click.
  double append_counts(std::string& text);
  /// Appends a row's 26 categories, and returns what they add to the logit of a click.
  double append_categories(std::string& text);

  Random random_;
};

}  // namespace troupe
