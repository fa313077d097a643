#pragma once

#include "messages/graph.pb.h"
#include "runtime/kernels/pair_scores.hpp"
#include "runtime/nn/gathered_rows.hpp"

namespace troupe {

/// Builds the queries for a batch of triples. Every kind of triple score is the similarity between
/// the answer and a query vector, which is made from the relation and the entity at the other end.
/// With n triples, query i asks for the tail of triple i, and query n + i asks for its head.
class TripleQueries {
 public:
  /// Adding this to a relation's id gives the key of its inverse. Saved models hold such keys, so
  /// it must never change.
  static constexpr uint64_t kInverse = uint64_t{1} << 63;

  TripleQueries(const pb::TripleLoss& settings, GatheredRows entity_rows,
                GatheredRows relation_rows);

  static Similarity similarity_of(pb::TripleLoss::Score score);
  static bool is_complex(pb::TripleLoss::Score score) {
    return score == pb::TripleLoss::COMPLEX || score == pb::TripleLoss::ROTATE;
  }

  /// Gathers the rows, and computes `queries`. Call it after the pull.
  void forward(const Step& step);
  /// Passes the gradients of `queries` back to `entities` and `relations`.
  void backward();

  /// The caller fills in the ids of `entities` and `relations`, one for each query, and collects
  /// both.
  GatheredRows entities;
  GatheredRows relations;
  Matrix queries;

 private:
  /// Returns -1 if the query applies its relation backwards, and otherwise 1. A query for a head
  /// does so, unless inverse relations have rows of their own.
  float direction(size_t query) const {
    return !inverse_rows_ && 2 * query >= queries.records ? -1 : 1;
  }
  /// Returns a query's relation as complex numbers.
  const float* factors(size_t query);
  /// Fills in `turns_` from the angles that are RotatE's relations.
  void turn(const Step& step);
  void complex_backward(size_t query);

  pb::TripleLoss::Score score_;
  bool inverse_rows_;
  /// For RotatE, the cosines and then the sines of each distinct relation's angles.
  Floats turns_;
};

}  // namespace troupe
