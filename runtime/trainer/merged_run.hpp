#pragma once

#include "messages/job.pb.h"
#include "runtime/params/exchange/exchange_sum.hpp"

namespace troupe {

/// Lets several batches share one pull and one push, by adding up their gradients. In geo mode,
/// each batch also takes an SGD step on a local copy of the weights. The sum of the gradients is
/// then the distance that the copy has moved, divided by the learning rate.
class MergedRun {
 public:
  MergedRun(const TableSpecs& specs, const pb::Job& job);

  /// Returns the sum of the batches. List their keys in it, unite it, and pull the result.
  ExchangeSum& sum() { return sum_; }
  /// Must be called after the pull. In geo mode it makes the local copy of the weights.
  void begin();
  /// Points the exchange of batch number `part` at its weights, as a pull would.
  void lend(size_t part, Exchange& batch);
  /// Adds the gradients of batch number `part` to the sum. In geo mode it also applies them to the
  /// local copy.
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
