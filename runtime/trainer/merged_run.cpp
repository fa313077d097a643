#include "runtime/trainer/merged_run.hpp"

#include "runtime/base/mode.hpp"
#include "runtime/kernels/elementwise.hpp"

namespace troupe {

MergedRun::MergedRun(const TableSpecs& specs, const pb::Job& job)
    : sum_(specs),
      geo_(parse_mode(job.mode()) == Mode::kGeo),
      rate_(job.optimizer().learning_rate()),
      l2_(job.optimizer().l2()),
      copies_(specs.size()) {}

void MergedRun::begin() {
  for (size_t table = 0; table < copies_.size() && geo_; ++table) {
    const pb::TableSpec& spec = sum_.specs()[table];
    TableExchange& pulled = sum_.total()[table];
    Floats& copy = copies_[table];
    copy.resize((is_dense(spec) ? spec.rows() : pulled.rows.size()) * spec.width());
    if (is_dense(spec))
      std::copy_n(std::exchange(pulled.matrix, copy.data()), copy.size(), copy.data());
    for (float* next = copy.data(); const float*& row : pulled.rows) {
      next = std::copy_n(std::exchange(row, next), spec.width(), next);
    }
  }
}

void MergedRun::lend(size_t part, Exchange& batch) {
  for (size_t table = 0; table < batch.size(); ++table) {
    const TableExchange& pulled = sum_.total()[table];
    batch[table].matrix = pulled.matrix;
    batch[table].rows.clear();
    for (const uint32_t at : sum_.numbers(part, table))
      batch[table].rows.push_back(pulled.rows[at]);
  }
}

void MergedRun::take(size_t part, Exchange& batch) {
  for (size_t table = 0; table < batch.size() && geo_; ++table) {
    const std::span<float> gradients = batch[table].gradients;
    const size_t width = sum_.specs()[table].width();
    const float rate = rate_ * sum_.specs()[table].rate_factor() * batch[table].rate_factor;
    if (is_dense(sum_.specs()[table])) descend(gradients, rate, copies_[table].data());
    for (size_t i = 0; const uint32_t at : sum_.numbers(part, table)) {
      descend(gradients.subspan(i++ * width, width), rate, &copies_[table][at * width]);
    }
  }
  sum_.add(part, batch);
}

void MergedRun::descend(std::span<float> gradients, float rate, float* weights) const {
  if (l2_ != 0) add_scaled(weights, l2_, gradients);
  add_scaled(gradients.data(), -rate, {weights, gradients.size()});
}

}  // namespace troupe
