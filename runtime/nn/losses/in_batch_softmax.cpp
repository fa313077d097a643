#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/kernels/elementwise.hpp"
#include "runtime/kernels/losses.hpp"
#include "runtime/nn/gathered_rows.hpp"
#include "runtime/nn/layers/kinds.hpp"
#include "runtime/nn/losses/item_ranking.hpp"

namespace troupe {
namespace {

/// The softmax of a user's scores for some candidate items. In training, the candidates are the
/// items that the batch should predict, and some drawn at random. In a test, they are all the
/// items.
class CandidateSoftmax final : public ItemLoss {
 public:
  /// `history` is the embedding whose every position predicts an item, or null.
  CandidateSoftmax(const Wiring& wiring, const Embedded* history, Matrix& users, Matrix& items,
                   Outcome& outcome)
      : settings_(wiring.layer().in_batch_softmax()),
        salt_(stable_hash(wiring.layer().name())),
        schema_(wiring.schema()),
        vocabulary_(wiring.vocabulary()),
        catalogue_(vocabulary_.items()),
        history_(history),
        users_(users),
        items_(items),
        outcome_(outcome) {
    last_rows_.width = users.width;
  }

  const pb::Batch& choose_candidates(const Step& step) override {
    if (catalogue_.size() == 0 && step.records > 0) {
      throw Error(
          "the model knows no items\n  train it on rows that have a value in the --item column");
    }
    candidates_.Clear();
    candidates_.set_seed(step.batch.seed());
    if (step.purpose != Purpose::kTrain) {
      for (uint32_t number = 0; number < catalogue_.size(); ++number)
        catalogue_.append(number, schema_, candidates_);
      return candidates_;
    }
    columns_.clear();
    numbers_.clear();
    targets_.assign(history_ == nullptr ? step.records : history_->rows.size(), {});
    for (size_t record = 0; record < step.records; ++record) list_targets(step, record);
    examples_ = static_cast<size_t>(std::ranges::count_if(targets_, &Target::is_known));
    Random random{step.batch.seed(), salt_};
    for (uint32_t i = 0; i < settings_.negatives() && examples_ > 0; ++i)
      column_of(random.below(catalogue_.size()));
    find_columns_of_ids(step.batch);
    return candidates_;
  }

  void forward(const Step& step) override {
    outcome_.predictions.start_forward(step.records);
    outcome_.loss = 0;
    outcome_.counts.Clear();
    outcome_.counts.set_examples(step.purpose == Purpose::kTrain ? examples_ : 0);
    if (step.purpose == Purpose::kTrain) train(step);
    if (step.purpose == Purpose::kTest) {
      rank_items(step.batch, schema_, catalogue_, user_vectors(step).value(), items_.value(),
                 outcome_);
    }
  }

  void backward(const Step& /*step*/) override {
    // No other layer reads the items' vectors, since the rest of their tower comes before them.
    // The same holds for the users' vectors.
    for (auto [matrix, gradients] :
         {std::pair(&users_, &user_gradients_), std::pair(&items_, &item_gradients_)}) {
      matrix->gradients.swap(*gradients);
      matrix->has_gradient = true;
    }
  }

  const Matrix& user_vectors(const Step& step) override {
    last_rows_.start_forward(step.records);
    std::ranges::fill(last_rows_.values, 0.0F);
    const auto take = [&](size_t record, size_t row) {
      add_scaled(users_.row(row), 1 / settings_.temperature(),
                 {last_rows_.row(record), users_.width});
    };
    if (history_ == nullptr) {
      for (size_t record = 0; record < step.records; ++record) take(record, record);
    } else {
      for_each_record(
          users_, [&](size_t record, uint32_t /*begin*/, uint32_t end) { take(record, end - 1); });
    }
    return last_rows_;
  }

  const Matrix& item_vectors() const override { return items_; }

 private:
  /// What one row of the users' vectors should predict.
  struct Target {
    /// It is false if the item is not in the catalogue. The row then learns nothing.
    bool is_known = false;
    uint32_t column = 0;
    float share = 0;
    /// The places among the batch's ids of the items that the user had before.
    uint32_t had_begin = 0;
    uint32_t had_end = 0;
  };
  static constexpr uint32_t kNoColumn = UINT32_MAX;

  /// Makes an item a candidate unless it is one, and returns its column among the scores.
  uint32_t column_of(uint32_t number) {
    const auto [entry, is_new] =
        columns_.try_emplace(catalogue_.id(number), static_cast<uint32_t>(numbers_.size()));
    if (is_new) {
      numbers_.push_back(number);
      catalogue_.append(number, schema_, candidates_);
    }
    return entry->second;
  }

  void list_targets(const Step& step, size_t record) {
    const size_t slots = schema_.id_slots.size();
    const auto item = ids_in(step.batch, slots, record, schema_.item_slot.value_or(0));
    const auto history = schema_.history_slot
                             ? ids_in(step.batch, slots, record, *schema_.history_slot)
                             : item.first(0);
    const auto begin = static_cast<uint32_t>(history.data() - step.batch.ids().data());
    const auto aim = [&](size_t row, size_t had) {
      const std::span<const uint64_t> next = had == history.size() ? item : history.subspan(had);
      const auto number = next.empty() ? std::nullopt : catalogue_.find(next[0]);
      if (!number) return;
      targets_[row] = {true, column_of(*number), step.share(record), begin,
                       begin + static_cast<uint32_t>(had)};
    };
    if (history_ == nullptr) return aim(record, history.size());
    // The rows stand for the end of the history, without the ids that --min-count leaves out.
    size_t row = history_->start_of(record + 1);
    for (size_t had = history.size(); row > history_->start_of(record); --had) {
      if (vocabulary_.admits(history[had - 1])) aim(--row, had);
    }
  }

  void find_columns_of_ids(const pb::Batch& batch) {
    columns_of_ids_.clear();
    for (const uint64_t id : batch.ids()) {
      const auto found = columns_.find(id);
      columns_of_ids_.push_back(found == columns_.end() ? kNoColumn : found->second);
    }
  }

  /// Works out what is added to each candidate's score: minus the logarithm of the chance that the
  /// item is a candidate. The list is filled up with masked scores to whole cache lines.
  void make_offsets() {
    constexpr size_t kLine = 16;
    offsets_.assign((numbers_.size() + kLine - 1) / kLine * kLine, kMaskedScore);
    const double per_count = static_cast<double>(examples_) /
                             static_cast<double>(std::max<uint64_t>(catalogue_.total(), 1));
    const double drawn = static_cast<double>(settings_.negatives()) / catalogue_.size();
    for (size_t column = 0; column < numbers_.size(); ++column) {
      const auto count =
          static_cast<double>(std::max<uint64_t>(catalogue_.count(numbers_[column]), 1));
      const auto expected = static_cast<float>(per_count * count + drawn);
      offsets_[column] = settings_.logq() ? -std::log(-std::expm1(-expected)) : 0;
    }
  }

  /// Computes the loss and the gradients together, a few rows at a time, so that the scores never
  /// leave the processor's cache.
  void train(const Step& step) {
    user_gradients_.resize(users_.values.size());
    item_gradients_.assign(items_.values.size(), 0.0F);
    if (examples_ == 0) return void(std::ranges::fill(user_gradients_, 0.0F));
    make_offsets();
    scaled_items_.assign(items_.values.size(), 0.0F);
    add_scaled(items_.values.data(), 1 / settings_.temperature(), scaled_items_);
    constexpr size_t kFewestRows = 64;
    constexpr size_t kCachedScores = size_t{1} << 17;
    const size_t most = std::max(kFewestRows, kCachedScores / offsets_.size());
    const size_t blocks = (users_.records + most - 1) / most;
    const size_t rows = (users_.records + blocks - 1) / blocks;
    for (size_t first = 0; first < users_.records; first += rows)
      train_block(step, first, users_.value().part(first, 0, rows, users_.width));
  }

  void train_block(const Step& step, size_t first, InputView users) {
    const size_t width = users.columns;
    const size_t stride = offsets_.size();
    const InputView items{scaled_items_.data(), items_.records, width};
    scores_.resize(users.rows * stride);
    for (size_t row = 0; row < users.rows; ++row)
      std::ranges::copy(offsets_, &scores_[row * stride]);
    multiply(users, items.transpose(), {scores_.data(), users.rows, items.rows, stride},
             Write::kAdd, step.operands);

    // The scores become their own gradients, except for each row's share. It is cheaper to apply
    // that to the rows of the users, which are shorter.
    shared_users_.assign(users.rows * width, 0.0F);
    for (size_t row = 0; row < users.rows; ++row) {
      const Target target = targets_[first + row];
      const std::span scores(&scores_[row * stride], stride);
      const float right = scores[target.column];
      // An item that the user has had is never recommended, so there is no need to lower its score.
      for (uint32_t at = target.had_begin; at < target.had_end; ++at) {
        if (columns_of_ids_[at] != kNoColumn) scores[columns_of_ids_[at]] = kMaskedScore;
      }
      scores[target.column] = right;
      const float log_total = softmax(scores);
      scores[target.column] -= 1;
      if (target.is_known) outcome_.loss += log_total - right;
      add_scaled(&users.at(row, 0), target.share / settings_.temperature(),
                 {&shared_users_[row * width], width});
    }
    const InputView errors{scores_.data(), users.rows, items.rows, stride};
    multiply(errors.transpose(), {shared_users_.data(), users.rows, width},
             {item_gradients_.data(), items.rows, width}, Write::kAdd, step.operands);
    float* gradients = &user_gradients_[first * width];
    multiply(errors, items, {gradients, users.rows, width}, Write::kOver, step.operands);
    for (size_t row = 0; row < users.rows; ++row) {
      const float share = targets_[first + row].share;
#pragma omp simd
      for (size_t i = 0; i < width; ++i) gradients[row * width + i] *= share;
    }
  }

  pb::InBatchSoftmax settings_;
  uint64_t salt_;
  Schema schema_;
  const Vocabulary& vocabulary_;
  const ItemCatalogue& catalogue_;
  const Embedded* history_;
  Matrix& users_;
  Matrix& items_;
  Outcome& outcome_;

  pb::Batch candidates_;
  /// In training, each candidate's number in the catalogue, and its column by its id.
  std::vector<uint32_t> numbers_;
  absl::flat_hash_map<uint64_t, uint32_t> columns_;
  /// For each of the batch's ids, its column among the scores, or kNoColumn.
  std::vector<uint32_t> columns_of_ids_;
  std::vector<Target> targets_;
  /// The number of targets that are known.
  size_t examples_ = 0;

  Floats offsets_;
  Floats scaled_items_;
  Floats shared_users_;
  Floats scores_;
  Floats user_gradients_;
  Floats item_gradients_;
  Matrix last_rows_;
};

}  // namespace

void wire_in_batch_softmax(Wiring& wiring) {
  const pb::InBatchSoftmax& settings = wiring.layer().in_batch_softmax();
  wiring.require_inputs(2);
  if (!wiring.schema().item_slot)
    throw Error("it ranks items, but the job has no column of items\n  pass --item COLUMN");
  require_within("temperature", settings.temperature(), 1e-6, 1e6);
  require_within("negatives", settings.negatives(), 0, Wiring::kMaxWidth);
  Matrix& users = settings.every_position() ? wiring.sequence_input(0) : wiring.matrix_input(0);
  Matrix& items = wiring.matrix_input(1);
  wiring.require_same_width({&users, &items});
  if (!items.wants_gradient || items.width == 0) {
    throw Error(
        "its second input has no parameters behind it, so the items' vectors cannot be trained");
  }
  const Embedded* history = settings.every_position() ? &wiring.source_of(users) : nullptr;
  if (history != nullptr && !history->is_history) {
    throw Error("every_position needs a first input that is a sequence over \"@history\" alone");
  }
  wiring.add<CandidateSoftmax>(wiring, history, users, items, wiring.make_outcome(0));
}

}  // namespace troupe
