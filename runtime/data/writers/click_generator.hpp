#pragma once

#include <string>

#include "runtime/base/random.hpp"

namespace troupe {

/// Makes rows in Criteo's format, with skewed ids and a planted signal. The seed picks the rows;
/// the signal is the same for every seed.
class ClickGenerator {
 public:
  struct Truth {
    /// The chance of a click that the label was drawn with. No model can rank better.
    float probability;
    bool clicked;
  };

  explicit ClickGenerator(uint64_t seed) : random_{seed} {}

  /// Appends one row and its newline.
  Truth append_row(std::string& text);

 private:
  double append_counts(std::string& text);
  double append_categories(std::string& text);

  Random random_;
};

}  // namespace troupe
