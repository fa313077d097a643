#include "runtime/job/learn_input.hpp"

#include <absl/strings/ascii.h>
#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/profile/column_effects.hpp"
#include "runtime/data/profile/distributions.hpp"
#include "runtime/data/profile/label_counts.hpp"
#include "runtime/data/records/labels.hpp"
#include "runtime/data/records/loss_needs.hpp"
#include "runtime/job/recommender_input.hpp"

namespace troupe {
namespace {

LabelCounts counts_of(const ParsedSample& sample, const pb::Input& input) {
  const Format& format = find_format(input.format());
  return {sample, format.named_labels || format.may_name_classes};
}

/// Whether the job leaves it to the labels to decide what its model predicts.
bool has_open_objective(const pb::Job& job) {
  return !job.input().has_objective() && job.input().classes().empty() &&
         job.input().labels().empty() && !job.graph().layer().empty() &&
         job.graph().layer().rbegin()->has_sigmoid_cross_entropy();
}

/// Whether the labels need no classes of their own: they are 1 and 0, or a scan will find two.
bool are_plain(const LabelCounts& labels, const pb::Job& job) {
  if (job.input().has_positive_label()) return false;
  return find_format(job.input().format()).named_labels
             ? labels.size() <= 2
             : labels.are_yes_and_no(job.max_bad_rows() > 0);
}

/// Whether the input names an objective or a positive label that still lacks what it needs.
bool lacks_labels(const pb::Input& input) {
  if (!input.has_objective()) return input.has_positive_label();
  const Objective objective = parse_objective(input.objective());
  return objective == Objective::kRegression
             ? !input.has_target()
             : objective == Objective::kBinary && input.classes().empty();
}

void set_two_classes(const LabelCounts& labels, pb::Input& input) {
  const std::vector<std::string> two = labels.two_classes(input.positive_label());
  input.mutable_classes()->Assign(two.begin(), two.end());
  input.set_positive_label(two[1]);
  spdlog::info("the label {} counts as yes, and {} as no; --positive-label chooses", quote(two[1]),
               quote(two[0]));
}

void warn_of_letter_case(const std::vector<std::string>& classes) {
  std::map<std::string, std::string> by_lower_case;
  for (const std::string& name : classes) {
    const auto [other, is_new] = by_lower_case.emplace(absl::AsciiStrToLower(name), name);
    if (is_new) continue;
    return spdlog::warn(
        "the labels {} and {} are taken as two classes\n  if they mean the same, spell them alike",
        quote(other->second), quote(name));
  }
}

void learn_objective(pb::Job& job, const LabelCounts& labels, bool has_every_row) {
  pb::Input& input = *job.mutable_input();
  const bool is_named = input.has_objective() || input.has_positive_label();
  if (labels.size() == 0 && is_named && lacks_labels(input) &&
      input.objective() != name_of(Objective::kBinary)) {
    throw UsageError(
        "the labels are learned from the training data, and no row of it could be read\n  check "
        "--train and --format");
  }
  const Objective objective = input.has_objective() ? parse_objective(input.objective())
                              : is_named || are_plain(labels, job) ? Objective::kBinary
                                                                   : labels.guess_objective();
  if (objective == Objective::kBinary && are_plain(labels, job)) return;
  input.set_objective(name_of(objective));
  if (objective == Objective::kBinary) return set_two_classes(labels, input);
  if (objective == Objective::kRegression) {
    *input.mutable_target() = labels.target();
    spdlog::info("the model predicts a number, which is {:.5g} on average; --objective chooses",
                 input.target().centre());
    return;
  }
  warn_of_letter_case(labels.classes());
  // If the sample may have missed a rare class, a scan finds the classes.
  if (!has_every_row || labels.size() < 2 || find_format(input.format()).named_labels) return;
  const std::vector<std::string> classes = labels.classes();
  input.mutable_classes()->Assign(classes.begin(), classes.end());
  spdlog::info("the model chooses among {} classes: {}; --objective chooses", classes.size(),
               list_names(classes));
}

/// Finds which of several labels are numbers, and their scales. The others are yes or no.
void learn_label_scales(const ParsedSample& sample, pb::Job& job) {
  pb::Input& input = *job.mutable_input();
  for (int i = 0; i < input.labels_size(); ++i) {
    const LabelCounts labels(sample.label_columns[static_cast<size_t>(i)]);
    if (labels.size() == 0 || labels.are_yes_and_no(job.max_bad_rows() > 0)) continue;
    if (!labels.are_mostly_numbers()) {
      throw UsageError(
          "--labels: column {} has the values {}\n  each of several labels must be a number, or 1 "
          "and 0, or yes and no; for classes, train one model for each with --label",
          quote(input.labels(i)), list_names(labels.classes()));
    }
    (*input.add_label_scales() = labels.target()).set_slot(input.labels(i));
    spdlog::info("the label {} is predicted as a number", quote(input.labels(i)));
  }
}

/// Stops reading a doubtful column as categories if the labels show that it holds quantities, or if
/// its values are so rare that a model would learn their rows by heart.
void settle_doubtful_columns(const ParsedSample& sample, const ColumnEffects& effects,
                             uint64_t rows_in_all, pb::Input& input) {
  constexpr uint64_t kRowsForOnePass = 1'000'000;
  constexpr uint64_t kRowsForCategory = 4;
  for (pb::Column& column : *input.mutable_columns()) {
    if (!column.also_categorical()) continue;
    const auto& slots = sample.schema.float_slots;
    const auto slot = static_cast<size_t>(
        std::ranges::find(slots, column.name(), &FloatSlot::name) - slots.begin());
    // In large data, categories do no harm, and may matter in ways that the sample cannot show.
    if (slot == slots.size() ||
        (rows_in_all > kRowsForOnePass && column.kind() == pb::Column::NUMERIC))
      continue;
    if (!effects.acts_as_codes(slot, rows_in_all / kRowsForCategory))
      column.clear_also_categorical();
  }
}

void study_columns(const ParsedSample& sample, const ColumnEffects& effects, uint64_t rows_in_all,
                   pb::Input& input) {
  const bool has_labels = input.label_kind() != pb::Input::NONE;
  if (has_labels) settle_doubtful_columns(sample, effects, rows_in_all, input);
  log_columns(input);
  const std::vector<std::string> names =
      has_labels && input.columns_size() > 1 ? effects.giveaways() : std::vector<std::string>();
  if (names.empty()) return;
  spdlog::warn(
      "column {} gives the label away: it predicts the label almost perfectly by itself\n  if its "
      "value is not known before the label is, pass --ignore",
      list_names(names));
}

void check_label_flags(const pb::Job& job) {
  const pb::Input& input = job.input();
  if (!input.has_objective() && !input.has_positive_label()) return;
  if (!input.labels().empty())
    throw UsageError("--objective and --positive-label are for one --label, and not for --labels");
  const Objective objective =
      input.has_objective() ? parse_objective(input.objective()) : Objective::kBinary;
  const pb::Input::LabelKind kind = LossNeeds(job.graph()).label_kind;
  if (kind == pb::Input::NONE ||
      (kind == pb::Input::NUMBER && objective != Objective::kRegression)) {
    throw UsageError("model {} has a loss that --objective and --positive-label cannot change",
                     quote(job.graph().name()));
  }
  if (input.has_positive_label() && objective != Objective::kBinary)
    throw UsageError("--positive-label applies only to two classes");
}

}  // namespace

void learn_input(pb::Job& job, TrainingSample& sample) {
  check_label_flags(job);
  pb::Input& input = *job.mutable_input();
  const Format& format = find_format(input.format());
  if (!input.has_objective() && input.classes_size() > 2 && !LossNeeds(job.graph()).has_classes &&
      input.label_kind() == pb::Input::CLASS)
    input.set_objective(name_of(Objective::kMulticlass));
  bool wants_labels = lacks_labels(input) || has_open_objective(job);
  // Nearly all jobs in the other formats have plain labels, which their first rows show.
  if (!format.is_sampled && wants_labels && !lacks_labels(input))
    wants_labels = !are_plain(counts_of(ParsedSample(input, sample.first_rows()), input), job);
  const bool is_new = format.is_sampled && input.numbers().empty() && !input.has_value_divisor();
  if (!wants_labels && !is_new) return;

  const RowSample& rows = sample.all();
  if (rows.rows.empty() && lacks_labels(input) && !rows.first_failure.empty())
    throw Error("{}", rows.first_failure);
  const ParsedSample parsed(input, rows);
  if (wants_labels) learn_objective(job, counts_of(parsed, input), rows.has_every_row());
  if (!is_new || parsed.labels.empty()) return;
  if (input.label_scales().empty()) learn_label_scales(parsed, job);
  if (input.has_history()) warn_of_foreign_histories(input, rows);
  const bool first_is_number =
      !input.label_scales().empty() && input.label_scales(0).slot() == input.labels(0);
  const ColumnEffects effects(
      parsed, input.has_target() || input.label_kind() == pb::Input::NUMBER || first_is_number);
  if (format.has_categories) study_columns(parsed, effects, rows.rows_in_all, input);
  // A window also ends at 64 MiB, so this many records stand for "as many as fit".
  constexpr uint32_t kWidestWindow = 1 << 23;
  if (!job.has_shuffle_records() && effects.is_sorted_by_label())
    job.set_shuffle_records(kWidestWindow);
  if (!input.learn_scales()) return;
  learn_numbers(parsed, input);
  learn_values(parsed, input);
}

}  // namespace troupe
