#include "runtime/nn/losses/triple_queries.hpp"

#include <cmath>

#include "runtime/kernels/elementwise.hpp"

namespace troupe {
namespace {

/// Computes to += a * b, element by element.
void add_products(const float* a, const float* b, float* to, size_t size) {
#pragma omp simd
  for (size_t i = 0; i < size; ++i) to[i] += a[i] * b[i];
}

/// Computes to += a * b for `size` complex numbers. Each array has its real parts first. If `sign`
/// is -1, it uses the conjugate of b.
void add_complex_products(const float* a, const float* b, float sign, float* to, size_t size) {
#pragma omp simd
  for (size_t i = 0; i < size; ++i) {
    const float imaginary = sign * b[size + i];
    to[i] += a[i] * b[i] - a[size + i] * imaginary;
    to[size + i] += a[i] * imaginary + a[size + i] * b[i];
  }
}

}  // namespace

TripleQueries::TripleQueries(const pb::TripleLoss& settings, GatheredRows entity_rows,
                             GatheredRows relation_rows)
    : entities(std::move(entity_rows)),
      relations(std::move(relation_rows)),
      score_(settings.score()),
      inverse_rows_(settings.inverse_relations()) {
  queries.width = entities.width;
}

Similarity TripleQueries::similarity_of(pb::TripleLoss::Score score) {
  if (score == pb::TripleLoss::TRANSE_L1) return Similarity::kL1;
  if (score == pb::TripleLoss::TRANSE_L2) return Similarity::kL2;
  return score == pb::TripleLoss::ROTATE ? Similarity::kComplex : Similarity::kDot;
}

const float* TripleQueries::factors(size_t query) {
  return score_ == pb::TripleLoss::ROTATE ? &turns_[relations.numbers[query] * queries.width]
                                          : relations.row(query);
}

void TripleQueries::turn(const Step& step) {
  const auto& angles = step.exchange[relations.table].rows;
  turns_.resize(angles.size() * queries.width);
  for (size_t key = 0; key < angles.size(); ++key) {
    for (size_t i = 0; i < relations.width; ++i) {
      turns_[key * queries.width + i] = std::cos(angles[key][i]);
      turns_[key * queries.width + relations.width + i] = std::sin(angles[key][i]);
    }
  }
}

void TripleQueries::forward(const Step& step) {
  entities.gather(step);
  relations.gather(step);
  if (score_ == pb::TripleLoss::ROTATE) turn(step);
  const size_t width = queries.width;
  queries.start_forward(entities.records);
  std::ranges::fill(queries.values, 0.0F);
  for (size_t i = 0; i < queries.records; ++i) {
    if (is_complex(score_)) {
      add_complex_products(entities.row(i), factors(i), direction(i), queries.row(i), width / 2);
    } else if (score_ == pb::TripleLoss::DISTMULT) {
      add_products(entities.row(i), relations.row(i), queries.row(i), width);
    } else {
      std::copy_n(entities.row(i), width, queries.row(i));
      add_scaled(relations.row(i), direction(i), {queries.row(i), width});
    }
  }
}

void TripleQueries::complex_backward(size_t query) {
  const size_t half = queries.width / 2;
  const float* gradient = queries.gradient_row(query);
  const float sign = direction(query);
  float* of_relation = relations.gradient_row(query);
  add_complex_products(gradient, factors(query), -sign, entities.gradient_row(query), half);
  if (score_ == pb::TripleLoss::ROTATE) {
    const float* turned = queries.row(query);
#pragma omp simd
    for (size_t i = 0; i < half; ++i)
      of_relation[i] += sign * (gradient[half + i] * turned[i] - gradient[i] * turned[half + i]);
  } else if (sign > 0) {
    add_complex_products(gradient, entities.row(query), -1, of_relation, half);
  } else {
    add_complex_products(entities.row(query), gradient, -1, of_relation, half);
  }
}

void TripleQueries::backward() {
  entities.gradient_sums();
  relations.gradient_sums();
  const size_t width = queries.width;
  for (size_t i = 0; i < queries.records; ++i) {
    const float* gradient = queries.gradient_row(i);
    if (is_complex(score_)) {
      complex_backward(i);
    } else if (score_ == pb::TripleLoss::DISTMULT) {
      add_products(gradient, relations.row(i), entities.gradient_row(i), width);
      add_products(gradient, entities.row(i), relations.gradient_row(i), width);
    } else {
      add_scaled(gradient, 1, {entities.gradient_row(i), width});
      add_scaled(gradient, direction(i), {relations.gradient_row(i), width});
    }
  }
}

}  // namespace troupe
