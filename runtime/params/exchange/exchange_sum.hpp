#pragma once

#include <span>
#include <vector>

#include "runtime/params/exchange/exchange.hpp"

namespace troupe {

/// Merges several exchanges, called parts, into one that has their distinct keys and the sums of
/// their gradients and counts. Call `list` for every part, then `unite`, then `add` for every part.
/// The order of the `add` calls decides how the sums are rounded.
class ExchangeSum {
 public:
  explicit ExchangeSum(TableSpecs specs);

  void clear();
  /// Records the keys of the next part. Parts are numbered from 0 in the order of these calls.
  void list(const Exchange& part);
  /// Returns the merged exchange. It has the keys of all the listed parts, and no gradients yet.
  Exchange& unite();
  /// For each key that a part has in `table`, returns the key's number in the merged exchange.
  std::span<const uint32_t> numbers(size_t part, size_t table) const;
  /// Adds the gradients and counts of part number `part` to the merged exchange.
  void add(size_t part, const Exchange& exchange);

  const TableSpecs& specs() const { return specs_; }
  Exchange& total() { return total_; }

 private:
  struct Listed {
    std::vector<uint64_t> keys;
    std::vector<uint32_t> numbers;
    /// Where each part starts in `keys`, followed by where the last part ends.
    std::vector<size_t> starts{0};
  };

  TableSpecs specs_;
  std::vector<Listed> listed_;
  Exchange total_;
};

}  // namespace troupe
