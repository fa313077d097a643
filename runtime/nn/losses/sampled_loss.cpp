#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"
#include "runtime/nn/losses/negatives.hpp"

namespace troupe {
namespace {

/// Trains a record's vector to predict the ids in one of its slots, against negatives that the
/// batch shares. Each of those ids that is in the vocabulary is one right answer.
class SampledLoss final : public Layer {
 public:
  SampledLoss(Wiring& wiring, Matrix& input, size_t table)
      : settings_(wiring.layer().sampled_loss()),
        vocabulary_(wiring.vocabulary()),
        slots_(wiring.schema().id_slots.size()),
        slot_(wiring.id_slot_input(1)),
        input_(input),
        contrast_(settings_.contrast(), Similarity::kDot, 1, table, input.width),
        outcome_(wiring.make_outcome(1)) {
    queries_.width = input.width;
    if (!settings_.has_bias_table()) return;
    biases_.emplace(wiring.use_table(settings_.bias_table()), 1);
    if (wiring.table(biases_->table).width() != 1) throw Error("its bias_table must have width 1");
  }

  void collect_keys(const Step& step) override {
    records_.clear();
    contrast_.offsets.clear();
    contrast_.answers.ids.clear();
    contrast_.negatives.ids.clear();
    for (size_t record = 0; record < step.records; ++record) {
      for (const uint64_t id : ids_in(step.batch, slots_, record, slot_)) {
        const auto number = vocabulary_.find(id);
        if (number) records_.push_back(record);
        if (number) add(*number, contrast_.answers);
      }
    }
    Random random{step.batch.seed()};
    for (uint32_t i = 0; i < settings_.negatives(); ++i)
      add(vocabulary_.draw(random), contrast_.negatives);
    corrections_ = contrast_.offsets;
    contrast_.answers.collect(step);
    contrast_.negatives.collect(step);
    if (!biases_) return;
    biases_->ids = contrast_.answers.ids;
    biases_->ids.insert(biases_->ids.end(), contrast_.negatives.ids.begin(),
                        contrast_.negatives.ids.end());
    biases_->collect(step);
  }

  void forward(const Step& step) override {
    queries_.start_forward(records_.size());
    for (size_t i = 0; i < records_.size(); ++i)
      std::copy_n(input_.row(records_[i]), input_.width, queries_.row(i));
    contrast_.offsets = corrections_;
    if (biases_) {
      biases_->gather(step);
      add_scaled(biases_->values.data(), 1, contrast_.offsets);
    }
    outcome_.loss = contrast_.forward(step, queries_);
    outcome_.predictions.start_forward(step.records);
    std::ranges::fill(outcome_.predictions.values, 0.0F);
    for (size_t i = 0; i < records_.size(); ++i) {
      outcome_.predictions.values[records_[i]] +=
          dot(queries_.row(i), contrast_.answers.row(i), input_.width) +
          (biases_ ? biases_->values[i] : 0);
    }
  }

  void backward(const Step& step) override {
    shares_.clear();
    for (const size_t record : records_) shares_.push_back(step.share(record));
    contrast_.backward(shares_, queries_);
    contrast_.answers.scatter(step);
    contrast_.negatives.scatter(step);
    input_.gradient_sums();
    for (size_t i = 0; i < records_.size(); ++i)
      add_scaled(queries_.gradient_row(i), 1, {input_.gradient_row(records_[i]), input_.width});
    if (!biases_) return;
    float* of_biases = biases_->gradient_sums().data;
    for (size_t i = 0; i < biases_->records; ++i) of_biases[i] = contrast_.offset_gradient(i);
    biases_->scatter(step);
  }

 private:
  /// Appends an id to `rows`, and its correction to the offsets. NCE and the softmax correct a
  /// score for how often the id is expected among the negatives.
  void add(uint32_t number, GatheredRows& rows) {
    const bool corrects = settings_.contrast() == pb::NCE || settings_.contrast() == pb::SOFTMAX;
    rows.ids.push_back(vocabulary_.ids()[number]);
    contrast_.offsets.push_back(
        corrects ? -std::log(static_cast<float>(settings_.negatives()) * vocabulary_.chance(number))
                 : 0);
  }

  pb::SampledLoss settings_;
  const Vocabulary& vocabulary_;
  size_t slots_;
  size_t slot_;
  Matrix& input_;
  Contrast contrast_;
  Outcome& outcome_;
  std::optional<GatheredRows> biases_;
  /// `records_`, `queries_` and `shares_` have an entry for each answer. `corrections_` has one for
  /// each answer and then one for each negative.
  std::vector<size_t> records_;
  Matrix queries_;
  std::vector<float> shares_;
  std::vector<float> corrections_;
};

}  // namespace

void wire_sampled_loss(Wiring& wiring) {
  const pb::SampledLoss& settings = wiring.layer().sampled_loss();
  require_within("negatives", settings.negatives(), 1, Contrast::kMaxNegatives);
  require_within("power", settings.power(), 0, 2);
  wiring.require_inputs(2);
  Matrix& input = wiring.matrix_input(0);
  const size_t table = wiring.use_table(settings.table());
  if (wiring.table(table).width() != input.width) {
    throw Error("its input has width {}, but its table has width {}, and the two must match",
                input.width, wiring.table(table).width());
  }
  wiring.add<SampledLoss>(wiring, input, table);
}

}  // namespace troupe
