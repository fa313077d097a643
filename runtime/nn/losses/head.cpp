#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/nn/layers/kinds.hpp"
#include "runtime/nn/losses/record_losses.hpp"

namespace troupe {
namespace {

/// The loss for one of several labels. A record that lacks the label adds nothing to the loss. All
/// the heads write to one outcome, each to its own column of the predictions and its own tally.
class LabelHead final : public Layer {
 public:
  LabelHead(const pb::Layer& layer, const Schema& schema, size_t number, bool is_first,
            Matrix& input, Outcome& outcome)
      : label_(schema.labels[number]),
        number_(number),
        column_(input.width == 1 ? 0 : number),
        is_first_(is_first),
        is_number_(layer.has_squared_error()),
        weight_(layer.loss_weight()),
        shift_(-std::log(layer.sigmoid_cross_entropy().kept_negatives())),
        input_(input),
        outcome_(outcome) {}

  void forward(const Step& step) override {
    const size_t labels = outcome_.predictions.width;
    if (is_first_) {
      outcome_.predictions.start_forward(step.records);
      outcome_.loss = 0;
      outcome_.counts.Clear();
      for (size_t i = 0; i < labels; ++i) outcome_.counts.add_heads();
    }
    pb::Tally& tally = *outcome_.counts.mutable_heads(static_cast<int>(number_));
    tally.set_label(label_.name);
    if (label_.scale) tally.mutable_targets()->set_spread(label_.scale->spread);
    slopes_.assign(step.records, 0);
    const auto& truths = step.batch.label_values();
    for (size_t record = 0; record < step.records; ++record) {
      const float truth = truths.empty() ? NAN : truths.data()[record * labels + number_];
      const double loss =
          is_number_ ? score_number(record, truth, tally) : score_class(step, record, truth, tally);
      if (std::isnan(truth)) continue;
      tally.set_records(tally.records() + 1);
      tally.set_loss(tally.loss() + loss);
    }
    outcome_.loss += weight_ * tally.loss();
  }

  void backward(const Step& step) override {
    const OutputView sums = input_.gradient_sums();
    for (size_t record = 0; record < step.records; ++record)
      sums.at(record, column_) += weight_ * slopes_[record] * step.share(record);
  }

 private:
  // These two write a record's prediction. Unless `truth` is NaN, they also count the record, note
  // its slope, and return its loss.

  double score_number(size_t record, float truth, pb::Tally& tally) {
    const float value = input_.row(record)[column_];
    outcome_.predictions.row(record)[number_] =
        label_.scale ? static_cast<float>(label_.scale->centre + label_.scale->spread * value)
                     : value;
    if (std::isnan(truth)) return 0;
    slopes_[record] = 2 * (value - truth);
    return count_error(value, truth, *tally.mutable_targets());
  }

  double score_class(const Step& step, size_t record, float truth, pb::Tally& tally) {
    const float logit =
        input_.row(record)[column_] + (step.purpose == Purpose::kTrain ? shift_ : 0);
    float& probability = outcome_.predictions.row(record)[number_];
    const float total = softplus_and_sigmoid(logit, probability);
    if (std::isnan(truth)) return 0;
    const bool is_yes = truth > 0.5F;
    slopes_[record] = probability - truth;
    tally.set_correct(tally.correct() + ((probability > 0.5F) == is_yes ? 1 : 0));
    (is_yes ? tally.mutable_positive_scores() : tally.mutable_negative_scores())->Add(probability);
    const auto& groups = step.batch.groups();
    if (!groups.empty() && groups.data()[record] != 0) {
      pb::GroupedScores& grouped = *tally.mutable_grouped();
      grouped.add_groups(groups.data()[record]);
      grouped.add_scores(probability);
      grouped.add_positives(is_yes);
    }
    return total - truth * logit;
  }

  LabelColumn label_;
  /// The label's position among the schema's labels, and the column of the input that it reads.
  size_t number_;
  size_t column_;
  /// Whether this head runs before the others, and so must clear the outcome.
  bool is_first_;
  bool is_number_;
  float weight_;
  /// What training adds to the logit, to make up for `kept_negatives`.
  float shift_;
  Matrix& input_;
  Outcome& outcome_;
  /// The derivative of each record's loss.
  std::vector<float> slopes_;
};

size_t number_of_label(const Schema& schema, const std::string& label) {
  std::vector<std::string> names;
  names.reserve(schema.labels.size());
  for (const LabelColumn& column : schema.labels) {
    if (column.name == label) return names.size();
    names.push_back(column.name);
  }
  throw Error("its label {} is not one of --labels, which are: {}\n  add that column to --labels",
              quote(label), list_names(names));
}

}  // namespace

void wire_head(Wiring& wiring) {
  const pb::Layer& layer = wiring.layer();
  const Schema& schema = wiring.schema();
  if (!layer.has_sigmoid_cross_entropy() && !layer.has_squared_error())
    throw Error("only sigmoid_cross_entropy and squared_error can have a label");
  const size_t number = number_of_label(schema, layer.label());
  Matrix& input = wiring.matrix_input();
  require_parameters(input);
  require_within("loss_weight", layer.loss_weight(), 0, 1e9);
  if (input.width != 1 && input.width != schema.labels.size()) {
    throw Error(
        "its input must have width 1, or one value for each of the {} labels, but it has width {}",
        schema.labels.size(), input.width);
  }
  if (layer.has_sigmoid_cross_entropy()) {
    require_logits(input);
    require_within("kept_negatives", layer.sigmoid_cross_entropy().kept_negatives(), 1e-9, 1);
    if (schema.labels[number].scale) {
      throw Error("it learns yes or no, but the label {} is a number\n  use squared_error for it",
                  quote(layer.label()));
    }
  }
  Outcome& outcome = wiring.share_outcome();
  // Until the first batch, the outcome has a tally for each head that has been wired.
  const bool is_first = outcome.counts.heads().empty();
  outcome.counts.add_heads();
  wiring.add<LabelHead>(layer, schema, number, is_first, input, outcome);
}

}  // namespace troupe
