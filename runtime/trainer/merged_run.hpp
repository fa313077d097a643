#pragma once

#include "messages/job.pb.h"
#include "runtime/params/exchange/exchange_sum.hpp"

namespace troupe {

/// Several batches behind one pull and one push. Their gradients are added. In geo mode each also
/// moves a local copy of the weights by SGD, so the sum is the copy's change over the rate.
class MergedRun {
 public:
  MergedRun(const TableSpecs& specs, const pb::Job& job);

  /// List the batches' keys here, then unite and pull.
  ExchangeSum& sum() { return sum_; }
  /// After the pull.
  void begin();
  /// Gives the `part`th batch its weights, as a pull would.
  void lend(size_t part, Exchange& batch);
  /// Takes its gradients.
  void take(size_t part, Exchange& batch);

 private:
  void descend(std::span<float> gradients, float rate, float* weights) const;

  ExchangeSum sum_;
  bool geo_;
  float rate_;
  float l2_;
  std::vector<Floats> copies_;
};

}  // namespace troupe
