#include "runtime/inference/towers.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/records/loss_needs.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/kernels/denormals.hpp"

namespace troupe {
namespace {

const Matrix& finite_vectors(const Matrix& vectors, std::string_view whose) {
  const std::span values(vectors.values.data(), vectors.records * vectors.width);
  if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return vectors;
  throw Error("{} vector is not finite: the input has values too large for this model", whose);
}

}  // namespace

void Vectors::append(const Matrix& rows) {
  width = rows.width;
  values.insert(values.end(), rows.values.data(), rows.values.data() + rows.records * width);
}

void require_towers(const pb::Job& job) {
  if (LossNeeds(job.graph()).ranks_items) return;
  throw UsageError(
      "model {} does not rank items for users\n  train one that does, such as --model retrieval or "
      "--model sasrec",
      quote(job.graph().name()));
}

Towers::Towers(const pb::Job& job, std::shared_ptr<const Vocabulary> vocabulary,
               Predictor::Fill fill)
    : schema_(schema_of(job.input())),
      vocabulary_(std::move(vocabulary)),
      network_(job.graph(), schema_, vocabulary_),
      fill_(std::move(fill)) {
  require_towers(job);
}

Vectors Towers::item_vectors() {
  constexpr size_t kItemsAtOnce = 2048;
  [[maybe_unused]] const FlushDenormals flush;
  const size_t count = catalogue().size();
  Vectors vectors;
  for (size_t first = 0; first < count; first += kItemsAtOnce) {
    InterruptionCheck::poll();
    pb::Batch items;
    for (size_t item = first; item < std::min(count, first + kItemsAtOnce); ++item)
      catalogue().append(static_cast<uint32_t>(item), schema_, items);
    const Matrix& rows = finite_vectors(network_.item_vectors(items, fill_), "an item's");
    vectors.values.reserve(count * rows.width);
    vectors.append(rows);
  }
  return vectors;
}

const Matrix& Towers::user_vectors(const pb::Batch& users) {
  [[maybe_unused]] const FlushDenormals flush;
  return finite_vectors(network_.user_vectors(users, fill_), "a user's");
}

}  // namespace troupe
