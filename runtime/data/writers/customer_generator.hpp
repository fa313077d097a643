#pragma once

#include "runtime/data/writers/click_generator.hpp"

namespace troupe {

/// Generates a CSV table of customers, with the mix of columns that an everyday table has, and a
/// label that says who has left. The seed decides the rows, but the signal is the same for every
/// seed.
class CustomerGenerator {
 public:
  static constexpr const char* kHeader =
      "customer_id,joined,plan,city,age,monthly_fee,support_calls,churned\n";

  explicit CustomerGenerator(uint64_t seed) : random_{seed} {}

  /// Appends one row and its newline.
  Truth append_row(std::string& text);

 private:
  Random random_;
};

}  // namespace troupe
