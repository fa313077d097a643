#pragma once

#include "runtime/params/exchange/exchange.hpp"

namespace troupe {

/// Adds up the dense gradients of a group of runs, so that only the group's last run pushes them.
/// Not thread-safe.
///
/// Which runs form a group follows from their names alone, and a group is always trained whole by
/// one thread. So if it is trained again, the sum comes under the same name, and is applied once.
class DenseSum {
 public:
  explicit DenseSum(const TableSpecs& specs);

  /// Takes the dense gradients of a run that is not the last of its group, and marks them as
  /// deferred.
  void defer(Exchange& exchange);
  /// Adds all that has been deferred to the dense gradients of a group's last run.
  void add_to(Exchange& exchange);
  bool is_empty() const { return is_empty_; }

 private:
  struct Sum {
    size_t table = 0;
    Floats gradients = {};
  };

  std::vector<Sum> sums_;
  bool is_empty_ = true;
};

}  // namespace troupe
