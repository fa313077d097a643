#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/gathered_rows.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Trains a record's vector to make the right choice at each node on a path through a binary tree.
/// Its prediction is the logarithm of the path's probability.
class HierarchicalSigmoid final : public Layer {
 public:
  HierarchicalSigmoid(Wiring& wiring, Matrix& input, size_t table, std::optional<size_t> biases)
      : classes_(wiring.layer().hierarchical_sigmoid().classes()),
        slots_(wiring.schema().id_slots.size()),
        slot_(wiring.id_slot_input(1)),
        choice_slot_(classes_ > 0 ? 0 : wiring.id_slot_input(2)),
        slot_name_(wiring.schema().id_slots[slot_]),
        input_(input),
        weights_(table, input.width),
        outcome_(wiring.make_outcome(1)) {
    if (biases) biases_.emplace(*biases, 1);
  }

  void collect_keys(const Step& step) override {
    choices_.clear();
    weights_.ids.clear();
    for (size_t record = 0; record < step.records; ++record) {
      const auto ids = ids_in(step.batch, slots_, record, slot_);
      if (classes_ > 0) {
        for (const uint64_t id : ids) add_path_to(record, id);
      } else {
        add_given_path(record, ids, ids_in(step.batch, slots_, record, choice_slot_));
      }
    }
    weights_.collect(step);
    if (!biases_) return;
    biases_->ids = weights_.ids;
    biases_->collect(step);
  }

  void forward(const Step& step) override {
    weights_.gather(step);
    if (biases_) biases_->gather(step);
    outcome_.predictions.start_forward(step.records);
    std::ranges::fill(outcome_.predictions.values, 0.0F);
    outcome_.loss = 0;
    for (size_t i = 0; i < choices_.size(); ++i) {
      Choice& choice = choices_[i];
      const float logit = dot(input_.row(choice.record), weights_.row(i), input_.width) +
                          (biases_ ? biases_->values[i] : 0);
      const float small = std::exp(-std::abs(logit));
      const float loss = std::max(choice.is_one ? -logit : logit, 0.0F) + std::log1p(small);
      choice.slope = (logit >= 0 ? 1 : small) / (1 + small) - (choice.is_one ? 1.0F : 0.0F);
      outcome_.predictions.values[choice.record] -= loss;
      outcome_.loss += loss;
    }
  }

  void backward(const Step& step) override {
    const size_t width = input_.width;
    input_.gradient_sums();
    weights_.gradient_sums();
    if (biases_) biases_->gradient_sums();
    for (size_t i = 0; i < choices_.size(); ++i) {
      const size_t record = choices_[i].record;
      const float slope = choices_[i].slope * step.share(record);
      add_scaled(weights_.row(i), slope, {input_.gradient_row(record), width});
      add_scaled(input_.row(record), slope, {weights_.gradient_row(i), width});
      if (biases_) biases_->gradients[i] = slope;
    }
    weights_.scatter(step);
    if (biases_) biases_->scatter(step);
  }

 private:
  /// The right choice at one node of one record's path.
  struct Choice {
    size_t record;
    bool is_one;
    /// The derivative of the loss with respect to the node's logit.
    float slope = 0;
  };

  static constexpr size_t kMaxChoices = size_t{1} << 21;

  /// Adds a class's path in the balanced tree, which is laid out like a binary heap. The root is at
  /// place 1, the children of place p are at 2p and 2p + 1, and class c is at place `classes_` + c.
  /// The node at place p has the id p - 1.
  void add_path_to(size_t record, uint64_t id) {
    if (id >= classes_) {
      throw Error(
          "slot {} has the class {}, but hierarchical_sigmoid has only the classes from 0 to {}\n"
          "  raise its number of classes",
          quote(slot_name_), id, classes_ - 1);
    }
    for (uint64_t place = classes_ + id; place > 1; place /= 2)
      add(record, place / 2 - 1, place % 2 == 1);
  }

  /// Adds a path that a record spells out. A negative node, such as -1, pads a short path and ends
  /// it.
  void add_given_path(size_t record, std::span<const uint64_t> nodes,
                      std::span<const uint64_t> choices) {
    for (size_t i = 0; i < nodes.size() && static_cast<int64_t>(nodes[i]) >= 0; ++i) {
      if (i >= choices.size() || choices[i] > 1) {
        throw Error(
            "node {} of a path in slot {} has {}\n  give hierarchical_sigmoid a choice of 0 or 1 "
            "for each node",
            i + 1, quote(slot_name_),
            i < choices.size() ? fmt::format("the choice {}", choices[i]) : "no choice");
      }
      add(record, nodes[i], choices[i] == 1);
    }
  }

  void add(size_t record, uint64_t node, bool is_one) {
    if (choices_.size() == kMaxChoices) {
      throw Error("a batch has paths of more than {} nodes in all\n  use a smaller --batch-size",
                  kMaxChoices);
    }
    choices_.push_back({record, is_one});
    weights_.ids.push_back(node);
  }

  /// The number of leaves of the balanced tree, or 0 if the records give their own paths.
  uint64_t classes_;
  size_t slots_;
  size_t slot_;
  size_t choice_slot_;
  std::string slot_name_;
  Matrix& input_;
  /// `weights_` and `biases_` have a row for each of `choices_`.
  GatheredRows weights_;
  std::optional<GatheredRows> biases_;
  std::vector<Choice> choices_;
  Outcome& outcome_;
};

}  // namespace

void wire_hierarchical_sigmoid(Wiring& wiring) {
  const pb::HierarchicalSigmoid& settings = wiring.layer().hierarchical_sigmoid();
  if (wiring.layer().input_size() != (settings.has_classes() ? 2 : 3)) {
    throw Error(
        "with classes it takes a vector and an id slot, and without classes it takes a vector and "
        "the id slots of a path's nodes and choices");
  }
  if (settings.has_classes())
    require_within("classes", static_cast<double>(settings.classes()), 2, 1e18);
  Matrix& input = wiring.matrix_input(0);
  const size_t table = wiring.use_table(settings.table());
  if (wiring.table(table).width() != input.width) {
    throw Error("its input has width {}, but its table has width {}, and the two must match",
                input.width, wiring.table(table).width());
  }
  std::optional<size_t> biases;
  if (settings.has_bias_table()) biases = wiring.use_table(settings.bias_table());
  if (biases && wiring.table(*biases).width() != 1) throw Error("its bias_table must have width 1");
  wiring.add<HierarchicalSigmoid>(wiring, input, table, biases);
}

}  // namespace troupe
