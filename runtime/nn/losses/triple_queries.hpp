#pragma once

#include "messages/graph.pb.h"
#include "runtime/kernels/pair_scores.hpp"
#include "runtime/nn/gathered_rows.hpp"

namespace troupe {

/// Each kind of triple score is the likeness of the answer to a query, which is made of the
/// relation and the entity at the other end. Of n triples, query i asks for the tail of the ith,
/// and query n + i for its head.
class TripleQueries {
 public:
  /// Added to a relation's id, for the row of its inverse. Saved models hold these: never change
  /// it.
  static constexpr uint64_t kInverse = uint64_t{1} << 63;

  TripleQueries(const pb::TripleLoss& settings, GatheredRows entity_rows,
                GatheredRows relation_rows);

  static Similarity similarity_of(pb::TripleLoss::Score score);
  static bool is_complex(pb::TripleLoss::Score score) {
    return score == pb::TripleLoss::COMPLEX || score == pb::TripleLoss::ROTATE;
  }

  /// After the pull: gathers the rows, and makes `queries`.
  void forward(const Step& step);
  /// From the gradients of `queries` to those of `entities` and `relations`.
  void backward();

  /// The caller lists and collects them.
  GatheredRows entities;
  GatheredRows relations;
  Matrix queries;

 private:
  /// -1 where a relation must be undone.
  float direction(size_t query) const {
    return !inverse_rows_ && 2 * query >= queries.records ? -1 : 1;
  }
  /// A query's relation as complex numbers.
  const float* factors(size_t query);
  void turn(const Step& step);
  void complex_backward(size_t query);

  pb::TripleLoss::Score score_;
  bool inverse_rows_;
  /// For RotatE: each distinct relation's cosines and sines.
  Floats turns_;
};

}  // namespace troupe
