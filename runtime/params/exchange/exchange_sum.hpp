#pragma once

#include <span>
#include <vector>

#include "runtime/params/exchange/exchange.hpp"

namespace troupe {

/// Makes one exchange of several: their distinct keys, with gradients and counts added up. List
/// every part, unite, and then add the parts; the order of adding decides the bits.
class ExchangeSum {
 public:
  explicit ExchangeSum(TableSpecs specs);

  void clear();
  void list(const Exchange& part);
  /// The parts' keys, with no gradients yet.
  Exchange& unite();
  /// Where the keys of the `part`th part are in the united exchange.
  std::span<const uint32_t> numbers(size_t part, size_t table) const;
  void add(size_t part, const Exchange& exchange);

  const TableSpecs& specs() const { return specs_; }
  Exchange& total() { return total_; }

 private:
  struct Listed {
    std::vector<uint64_t> keys;
    std::vector<uint32_t> numbers;
    /// Where each part starts, and where the last one ends.
    std::vector<size_t> starts{0};
  };

  TableSpecs specs_;
  std::vector<Listed> listed_;
  Exchange total_;
};

}  // namespace troupe
