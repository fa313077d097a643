#pragma once

#include <string>
#include <vector>

#include "runtime/base/random.hpp"

namespace troupe {

/// Generates a CSV log of what a shop's users buy, in order of time. A user mostly stays in one
/// aisle, and often buys an item that goes with the last one. The seed decides the users and their
/// rows, but the items and what goes with them are the same for every seed.
class PurchaseGenerator {
 public:
  static constexpr const char* kHeader = "user,item,aisle,time\n";

  /// There are about as many users as leave 25 of the `rows` to each.
  PurchaseGenerator(uint64_t seed, uint64_t rows);

  /// Appends one row and its newline.
  void append_row(std::string& text);

 private:
  Random random_;
  /// Each user's last item.
  std::vector<uint32_t> last_items_;
  uint64_t rows_ = 0;
};

}  // namespace troupe
