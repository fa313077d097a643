#include "runtime/master/job/report/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "runtime/data/formats/columns.hpp"
#include "runtime/job/stages/verdict.hpp"
#include "runtime/master/job/report/chart.hpp"
#include "runtime/master/job/report/html.hpp"
#include "runtime/master/job/report/style.hpp"
#include "runtime/metrics/metrics.hpp"

namespace troupe {
namespace {

using Look = Chart::Curve::Look;
using Cells = std::vector<std::string>;

/// A list of files or columns is cut off after this many names.
constexpr size_t kMaxListed = 500;

/// One of the numbers in a Scores.
struct ScoreField {
  const char* name;
  bool (pb::Scores::*is_known)() const;
  double (pb::Scores::*value)() const;
};

constexpr ScoreField kLossField{"Loss", &pb::Scores::has_loss, &pb::Scores::loss};
constexpr ScoreField kAucField{"AUC", &pb::Scores::has_auc, &pb::Scores::auc};
constexpr ScoreField kAccuracyField{"Accuracy", &pb::Scores::has_accuracy, &pb::Scores::accuracy};
constexpr ScoreField kRmseField{"RMSE", &pb::Scores::has_rmse, &pb::Scores::rmse};
constexpr ScoreField kMrrField{"MRR", &pb::Scores::has_mrr, &pb::Scores::mrr};
constexpr ScoreField kNdcgField{"NDCG at 10", &pb::Scores::has_ndcg_at_10, &pb::Scores::ndcg_at_10};
constexpr std::array kScoreFields{
    kLossField,
    ScoreField{"Recall at 10", &pb::Scores::has_recall_at_10, &pb::Scores::recall_at_10},
    kNdcgField,
    kAucField,
    ScoreField{"Group AUC", &pb::Scores::has_group_auc, &pb::Scores::group_auc},
    kAccuracyField,
    kRmseField,
    ScoreField{"MAE", &pb::Scores::has_mae, &pb::Scores::mae},
    kMrrField,
    ScoreField{"Hits at 1", &pb::Scores::has_hits_at_1, &pb::Scores::hits_at_1},
    ScoreField{"Hits at 3", &pb::Scores::has_hits_at_3, &pb::Scores::hits_at_3},
    ScoreField{"Hits at 10", &pb::Scores::has_hits_at_10, &pb::Scores::hits_at_10},
    ScoreField{"Mean prediction", &pb::Scores::has_mean_prediction, &pb::Scores::mean_prediction},
    ScoreField{"Mean label", &pb::Scores::has_mean_label, &pb::Scores::mean_label}};

std::string count_text(uint64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string score_text(const ScoreField& field, const pb::Scores& scores) {
  if (!(scores.*field.is_known)()) return "";
  const double value = (scores.*field.value)();
  return scores.has_rmse() ? fmt::format("{:.5g}", value) : fmt::format("{:.4f}", value);
}

template <class Names>
std::string names_text(const Names& names) {
  const size_t count = std::min(static_cast<size_t>(names.size()), kMaxListed);
  const size_t more = static_cast<size_t>(names.size()) - count;
  return fmt::format(
      "{}{}", fmt::join(names.begin(), names.begin() + static_cast<std::ptrdiff_t>(count), ", "),
      more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string text_element(const char* tag, const std::string& text) {
  return fmt::format("<{0}>{1}</{0}>", tag, as_html(text));
}

std::string html_section(const char* id, const char* title, const std::string& html) {
  if (html.empty()) return "";
  return fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, html);
}

/// The first cell of each row is a heading, and so is all of `head`, which may be empty.
std::string html_table(const Cells& head, const std::vector<Cells>& rows) {
  std::string html = "<table>";
  if (!head.empty()) html += "<tr>";
  for (const std::string& cell : head) html += text_element("th", cell);
  for (const Cells& row : rows) {
    html += "\n<tr>";
    for (const std::string& cell : row)
      html += text_element(&cell == row.data() ? "th" : "td", cell);
  }
  return html + "</table>\n";
}

std::string headline_of(const ModelFacts& facts) {
  const pb::Summary& summary = facts.summary;
  if (summary.has_failure())
    return "The job failed before it could score this model: " + summary.failure();
  if (summary.passes() == 0 && !summary.has_valid()) return "The job saved this model untrained.";
  const std::string kept =
      kept_starting_model(summary) ? "This is the model that the job started from."
      : summary.has_valid()
          ? fmt::format("This is the model of pass {} of {}, which scored best in validation.",
                        summary.best_pass(), summary.passes())
          : fmt::format("This is the model after pass {}.", summary.passes());
  return facts.is_final ? kept : kept + " The job had not finished when it saved this model.";
}

std::string warnings_part(const ModelFacts& facts) {
  std::string html;
  for (const std::string& warning : facts.warnings) html += text_element("li", warning) + '\n';
  return html.empty() ? "" : "<ul>" + html + "</ul>";
}

/// Returns the training scores of the pass that gave the model, if they are known.
const pb::Scores* train_scores_of(const ModelFacts& facts) {
  const pb::Summary& summary = facts.summary;
  if (!summary.has_valid() || summary.best_pass() == summary.passes())
    return summary.has_train() ? &summary.train() : nullptr;
  const auto end = std::ranges::find_if(facts.history, [&](const pb::Sample& sample) {
    return sample.ends_pass() && sample.pass() == summary.best_pass();
  });
  return end == facts.history.end() ? nullptr : &end->train();
}

/// Returns a table with a column for each of `columns`, whose titles are in `head`, and one more
/// for the baseline of the first.
std::string scores_table(Cells head, std::vector<const pb::Scores*> columns) {
  const pb::Scores& first = *columns.front();
  if (first.has_constant() || first.has_popularity()) {
    head.emplace_back(first.has_constant() ? "Constant" : "Popularity");
    columns.push_back(first.has_constant() ? &first.constant() : &first.popularity());
  }
  std::vector<Cells> rows;
  const auto add = [&](const char* name, const auto& text_of) {
    Cells row{name};
    for (const pb::Scores* scores : columns) row.push_back(text_of(*scores));
    if (std::ranges::count(row, "") < std::ssize(columns)) rows.push_back(std::move(row));
  };
  const auto ratio_text = [](std::optional<double> ratio) {
    return ratio ? fmt::format("{:.4f}", *ratio) : "";
  };
  using Of = const pb::Scores&;
  add("Records", [](Of of) { return of.has_records() ? count_text(of.records()) : ""; });
  for (const ScoreField& field : kScoreFields)
    add(field.name, [&](Of of) { return score_text(field, of); });
  add("Normalised entropy", [&](Of of) { return ratio_text(normalised_entropy(of)); });
  add("Calibration", [&](Of of) { return ratio_text(calibration_ratio(of)); });
  add("Groups", [](Of of) { return of.has_groups() ? count_text(of.groups()) : ""; });
  add("Groups left out",
      [](Of of) { return of.has_groups() ? count_text(of.groups_left_out()) : ""; });
  return html_table(head, rows);
}

std::string scores_part(const ModelFacts& facts) {
  const pb::Summary& summary = facts.summary;
  Cells head{""};
  std::vector<const pb::Scores*> columns;
  const auto add = [&](const char* name, const pb::Scores* scores) {
    if (scores == nullptr || !scores->has_loss()) return;
    head.emplace_back(name);
    columns.push_back(scores);
  };
  add("Test", &summary.test());
  add("Validation", &summary.valid());
  add("Training", train_scores_of(facts));
  if (columns.empty()) return "";
  const pb::Scores& first = *columns.front();
  std::string html = scores_table(head, columns);
  for (int label = 0; label < first.heads_size(); ++label) {
    std::vector<const pb::Scores*> own(columns.size());
    std::ranges::transform(columns, own.begin(), [&](const pb::Scores* scores) {
      return label < scores->heads_size() ? &scores->heads(label) : &pb::Scores::default_instance();
    });
    head[0] = first.heads(label).label();
    html += scores_table(head, own);
  }
  std::string note =
      "Training scores cover one pass, in which each record is scored just before "
      "the model learns from it.";
  if (first.has_constant() || !first.heads().empty())
    note += " Constant is what one prediction for all records gets on the first column's records.";
  if (first.has_popularity())
    note +=
        " Popularity is what recommending the commonest items gets on the first column's records.";
  return html + text_element("p", note);
}

std::string curve_of(const ScoreField& field, const ModelFacts& facts) {
  Chart chart{field.name, "records trained", {{"training"}, {"validation", Look::kDots}}};
  for (const pb::Sample& sample : facts.history) {
    const auto at = static_cast<double>(sample.records_trained());
    for (size_t i = 0; const pb::Scores* scores : {&sample.train(), &sample.valid()}) {
      if ((scores->*field.is_known)())
        chart.curves[i].points.push_back({at, (scores->*field.value)()});
      ++i;
    }
    if (sample.pass() <= facts.summary.best_pass()) chart.mark = at;
  }
  if (kept_starting_model(facts.summary)) chart.mark = 0;
  chart.mark_name = "this model";
  return draw_chart(std::move(chart));
}

std::string curves_part(const ModelFacts& facts) {
  if (facts.history.empty()) return "";
  const pb::Scores& held_out = facts.summary.valid();
  const pb::Scores& train = facts.history.rbegin()->train();
  const ScoreField& merit = held_out.has_ndcg_at_10() ? kNdcgField
                            : held_out.has_mrr()      ? kMrrField
                            : train.has_auc()         ? kAucField
                            : train.has_rmse()        ? kRmseField
                                                      : kAccuracyField;
  return "<div class=\"pair\">" + curve_of(kLossField, facts) + curve_of(merit, facts) + "</div>";
}

std::string calibration_part(const ModelFacts& facts) {
  const pb::Summary& summary = facts.summary;
  if (summary.calibration().empty()) return "";
  Chart chart{
      "Share of positives", "prediction", {{"perfect", Look::kGuide}, {"this model", Look::kDots}}};
  std::vector<Cells> rows;
  double most = 0;
  for (const pb::CalibrationBin& bin : summary.calibration()) {
    const double share = static_cast<double>(bin.positives()) / static_cast<double>(bin.records());
    chart.curves[1].points.push_back({bin.mean_prediction(), share});
    most = std::max({most, share, bin.mean_prediction()});
    rows.push_back({count_text(bin.records()), fmt::format("{:.4f}", bin.mean_prediction()),
                    fmt::format("{:.4f}", share)});
  }
  chart.curves[0].points = {{0, 0}, {most, most}};
  const std::string note = fmt::format(
      "The {} records are grouped by their prediction. In a well calibrated model, each group's "
      "share of positives is close to its mean prediction.",
      summary.has_test()    ? "test"
      : summary.has_valid() ? "validation"
                            : "training");
  return text_element("p", note) + "<div class=\"pair\">" + draw_chart(std::move(chart)) +
         html_table({"Records", "Mean prediction", "Share of positives"}, rows) + "</div>";
}

std::string columns_part(const pb::Input& input) {
  std::map<std::string, Cells> by_kind;
  for (const pb::Column& column : input.columns()) {
    if (column.name() == input.label() || column.name() == input.weight() ||
        std::ranges::count(input.labels(), column.name()) > 0)
      continue;
    by_kind[describe_kind(column)].push_back(column.name());
  }
  const bool was_guessed = !by_kind.empty();
  if (!was_guessed) {
    const Schema schema = schema_of(input);
    for (const std::string& slot : schema.id_slots) by_kind["ids"].push_back(slot);
    for (const FloatSlot& slot : schema.float_slots) by_kind["numbers"].push_back(slot.name);
  }
  std::vector<Cells> rows;
  if (input.has_label()) rows.push_back({"the label", input.label()});
  if (!input.labels().empty()) rows.push_back({"the labels", names_text(input.labels())});
  if (input.has_user()) rows.push_back({"the user", input.user()});
  if (input.has_item()) rows.push_back({"the item", input.item()});
  if (input.has_history()) rows.push_back({"the history", input.history()});
  if (!input.cross().empty()) rows.push_back({"crosses", names_text(input.cross())});
  if (input.has_weight()) rows.push_back({"the weight", input.weight()});
  for (const auto& [kind, names] : by_kind) rows.push_back({kind, names_text(names)});
  return html_table({"Read as", "Columns"}, rows) +
         (was_guessed ? text_element("p",
                                     "To overrule a decision, train with --categorical, "
                                     "--numeric, --dates, --text or --ignore.")
                      : "");
}

std::string job_part(const ModelFacts& facts) {
  const pb::Job& job = facts.job;
  const pb::Summary& summary = facts.summary;
  const auto setting = [](const auto& value, bool is_chosen) {
    return fmt::format("{}{}", value, is_chosen ? " (chosen by troupe)" : "");
  };
  std::vector<Cells> rows{
      {"Model", setting(job.graph().name(), job.choices().model())},
      {"Digest", summary.model_digest()},
      {"Started from", job.init_from()},
      {"Objective", job.input().objective()},
      {"Positive label", job.input().positive_label()},
      {"Training files", names_text(job.train())},
      {"Validation files", names_text(job.valid())},
      {"Test files", names_text(job.test())},
      {"Format", job.input().format()},
      {"Passes", setting(job.passes(), job.choices().passes())},
      {"Batch size", setting(job.batch_size(), job.choices().batch_size())},
      {"Optimiser", job.optimizer().name()},
      {"Learning rate", setting(job.optimizer().learning_rate(), job.choices().learning_rate())},
      {"Dense optimiser", job.has_dense_optimizer()
                              ? fmt::format("{}, at the rate {}", job.dense_optimizer().name(),
                                            job.dense_optimizer().learning_rate())
                              : ""},
      {"Trained", fmt::format("{} records in {:.2f} s", count_text(summary.records_trained()),
                              summary.train_seconds())},
      {"Bad rows skipped", summary.bad_rows() > 0 ? count_text(summary.bad_rows()) : ""}};
  std::erase_if(rows, [](const Cells& row) { return row[1].empty(); });
  return html_table({}, rows);
}

}  // namespace

std::string report_as_html(const ModelFacts& facts) {
  const std::string title = "troupe report: " + facts.job.graph().name();
  return fmt::format(
             "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n{}\n"
             "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
             "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
             "style-src 'unsafe-inline'\">\n{}\n<style>{}</style>\n{}\n{}\n",
             kReportGenerator, text_element("title", title), kReportStyle,
             text_element("h1", title), text_element("p", headline_of(facts))) +
         html_section("warnings", "Warnings", warnings_part(facts)) +
         html_section("scores", "Scores", scores_part(facts)) +
         html_section("curves", "Learning curves", curves_part(facts)) +
         html_section("calibration", "Calibration", calibration_part(facts)) +
         html_section("columns", "Columns", columns_part(facts.job.input())) +
         html_section("job", "Job", job_part(facts)) + "</html>\n";
}

}  // namespace troupe
