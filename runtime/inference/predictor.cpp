#include "runtime/inference/predictor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/records/loss_needs.hpp"
#include "runtime/kernels/denormals.hpp"

namespace troupe {

Predictor::Predictor(const pb::Job& job, ParameterStore& store, size_t top_k)
    : Predictor(
          job, [&store](Exchange& exchange) { store.pull(exchange, Unseen::kZeros); }, top_k) {}

Predictor::Predictor(const pb::Job& job, Fill fill, size_t top_k)
    : Predictor(job, std::make_shared<Vocabulary>(job.dictionary(), job.graph()), std::move(fill),
                top_k) {}

Predictor::Predictor(const pb::Job& job, std::shared_ptr<const Vocabulary> vocabulary, Fill fill,
                     size_t top_k)
    : schema_(schema_of(job.input())),
      network_(job.graph(), schema_, std::move(vocabulary)),
      fill_(std::move(fill)),
      top_k_(std::min(top_k, schema_.classes.size())),
      names_classes_(!schema_.classes.empty() && !job.input().has_positive_label()) {
  if (LossNeeds(job.graph()).ranks_items) {
    throw UsageError(
        "model {} ranks items for a user, and gives no score for a row\n  see troupe recommend",
        quote(job.graph().name()));
  }
  if (!schema_.labels.empty()) return;
  if (schema_.target && std::abs(schema_.target->centre) > 100 * schema_.target->spread)
    standard_ = std::get<Matrix*>(*network_.find(job.graph().layer().rbegin()->input(0)));
  if (std::get<Outcome*>(*network_.find(job.graph().layer().rbegin()->name()))->predictions.width >
      0)
    return;
  throw UsageError(
      "model {} learns vectors, and predicts nothing\n  see troupe neighbours and troupe export",
      quote(job.graph().name()));
}

const Matrix& Predictor::unchecked_scores(const pb::Batch& batch) {
  [[maybe_unused]] const FlushDenormals flush;
  Stopwatch no_watch;
  fill_(network_.bind(batch, Purpose::kPredict, no_watch));
  return network_.forward(no_watch).predictions;
}

const Matrix& Predictor::scores(const pb::Batch& batch) {
  const Matrix& probabilities = unchecked_scores(batch);
  if (std::ranges::any_of(probabilities.values, [](float p) { return std::isnan(p); })) {
    throw Error("a prediction is NaN: the input has values too large for this model");
  }
  return probabilities;
}

std::string Predictor::predict(const pb::Batch& batch) {
  const Matrix& probabilities = scores(batch);
  std::string text;
  auto bad_row = batch.bad_rows().begin();
  auto kept = batch.kept().begin();
  for (uint32_t record = 0;; ++record) {
    for (; bad_row != batch.bad_rows().end() && bad_row->position() == record; ++bad_row) {
      if (kept != batch.kept().end()) text += *kept++;
      text += '\n';
    }
    if (record == batch.records()) return text;
    if (kept != batch.kept().end()) text += *kept++;
    standard_ != nullptr
        ? append_precisely(record, text)
        : append_line({&probabilities.values[record * probabilities.width], probabilities.width},
                      text);
  }
}

double Predictor::precise_score(size_t record) const {
  const NumberScale& scale = schema_.target.value();
  return scale.centre + scale.spread * standard_->values[record];
}

void Predictor::append_precisely(size_t record, std::string& text) const {
  const NumberScale& scale = schema_.target.value();
  const int digits = 7 + static_cast<int>(std::log10(std::abs(scale.centre) / scale.spread));
  fmt::format_to(std::back_inserter(text), "{:.{}g}\n", precise_score(record),
                 std::min(digits, 17));
}

void Predictor::append_line(std::span<const float> probabilities, std::string& text) {
  if (!names_classes_) {
    fmt::format_to(
        std::back_inserter(text), "{}\n",
        fmt::join(probabilities.first(std::max<size_t>(schema_.labels.size(), 1)), "\t"));
    return;
  }
  ranking_.clear();
  if (probabilities.size() == 1) ranking_.emplace_back(probabilities[0] - 1, 0);
  for (const float probability : probabilities)
    ranking_.emplace_back(-probability, ranking_.size());
  std::partial_sort(ranking_.begin(), ranking_.begin() + static_cast<ptrdiff_t>(top_k_),
                    ranking_.end());
  for (size_t i = 0; i < top_k_; ++i) {
    fmt::format_to(std::back_inserter(text), "{}\t{}{}", schema_.classes[ranking_[i].second],
                   std::abs(ranking_[i].first), i + 1 < top_k_ ? '\t' : '\n');
  }
}

}  // namespace troupe
