#include "runtime/job/new_columns.hpp"

#include <spdlog/spdlog.h>

#include "runtime/data/formats/column_stats.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/find_layout.hpp"
#include "runtime/data/formats/row_splitter.hpp"
#include "runtime/data/records/loss_needs.hpp"
#include "runtime/job/fit_graph.hpp"
#include "runtime/job/learn_input.hpp"
#include "runtime/nn/graph_growth.hpp"

namespace troupe {
namespace {

/// Returns the job with an input that reads every column of a table, and has no graph.
pb::Job job_without_columns(const pb::Job& job) {
  pb::Job bare;
  *bare.mutable_train() = job.train();
  pb::Input& input = *bare.mutable_input() = job.input();
  input.clear_columns();
  input.clear_numbers();
  input.clear_use_slots();
  input.clear_cross();
  input.clear_user();
  input.clear_item();
  input.clear_history();
  input.clear_time();
  input.clear_group();
  return bare;
}

/// Returns the names of the columns for which either job has a use, or which it ignores.
std::vector<std::string> accounted_columns(const pb::Input& own, const pb::Input& parent) {
  std::vector<std::string> names = column_names(own);
  for (const pb::Input* input : {&own, &parent}) {
    names.insert(names.end(), input->labels().begin(), input->labels().end());
    names.insert(names.end(), {input->label(), input->weight(), input->group(), input->user(),
                               input->time(), input->item(), input->history()});
  }
  return names;
}

std::vector<std::string> columns_not_among(std::vector<std::string> known, const pb::Input& bare,
                                           const RowSample& sample) {
  const auto first_new = std::ssize(known);
  for (const Origin& origin : sample.origins) {
    if (!origin.description.empty()) continue;
    const pb::TableLayout layout = layout_in(bare, Labels::kRequired, origin.header);
    const ColumnIndex index(layout, known);
    absl::flat_hash_set<std::string> taken{""};
    for (const std::string& name : known) {
      if (const auto place = index.place_of(name))
        taken.insert(layout.names(static_cast<int>(*place)));
    }
    for (const std::string& name : layout.names()) {
      if (taken.insert(name).second) known.push_back(name);
    }
  }
  return {known.begin() + first_new, known.end()};
}

/// Guesses the kind of one column. Returns nothing if no row of the sample gives it a cell.
std::optional<pb::Column> guess_new_column(const std::string& name, const pb::Input& bare,
                                           const RowSample& sample) {
  constexpr size_t kEnoughCells = 10'000;
  ColumnStats stats(name, bare.list_separator());
  std::map<size_t, RowSplitter> splitters;
  size_t cells = 0;
  for (const RowSample::Row& row : sample.rows) {
    if (!splitters.contains(row.origin)) {
      splitters.try_emplace(row.origin, bare,
                            layout_in(bare, Labels::kRequired, sample.origins[row.origin].header),
                            std::vector{name});
    }
    RowSplitter& splitter = splitters.at(row.origin);
    const auto place = splitter.columns().place_of(name);
    if (!place) continue;
    try {
      const std::string_view cell = splitter.split(row.text)[*place];
      stats.add(cell, splitter.delimiter());
      if (!cell.empty() && ++cells == kEnoughCells) break;
    } catch (const Error&) {
      // The row is bad, and training will report it.
      continue;
    }
  }
  return cells == 0 ? std::nullopt : std::optional(stats.guess(sample.rows_in_all));
}

/// Returns the columns from `first` on that are not ignored.
std::vector<pb::Column*> used_columns_from(int first, pb::Input& input) {
  std::vector<pb::Column*> used;
  for (int i = first; i < input.columns_size(); ++i) {
    if (input.columns(i).kind() != pb::Column::IGNORED) used.push_back(input.mutable_columns(i));
  }
  return used;
}

/// Settles the kinds of the new columns, and learns their scales, as for a model that has no other
/// columns.
void learn_new_columns(const std::vector<pb::Column*>& columns, pb::Job bare,
                       TrainingSample& sample, const pb::Input& parent, pb::Input& input) {
  for (const pb::Column* column : columns) *bare.mutable_input()->add_columns() = *column;
  // Either all of a model's numbers have scales, or none has.
  if (parent.numbers().empty() && schema_of(parent).has_numbers)
    bare.mutable_input()->set_learn_scales(false);
  learn_input(bare, sample);
  for (int i = 0; pb::Column * column : columns) *column = bare.input().columns(i++);
  input.mutable_numbers()->MergeFrom(bare.input().numbers());
}

/// Ignores the columns from `first` on that --use-slots or the graph would leave out.
void ignore_unread_columns(int first, pb::Job& job) {
  const std::vector<std::string> unread = unread_inputs(job);
  const Patterns& chosen = job.input().use_slots();
  for (pb::Column* column : used_columns_from(first, *job.mutable_input())) {
    if (std::ranges::count(unread, column->name()) == 0 &&
        (chosen.empty() || any_matches(chosen, column->name())))
      continue;
    column->set_kind(pb::Column::IGNORED);
    column->clear_also_categorical();
  }
}

bool has_column_flags(const pb::Input& input) {
  return input.categorical_size() + input.numeric_size() + input.dates_size() + input.text_size() +
             input.ignore_size() >
         0;
}

}  // namespace

void add_new_columns(const Host& host, pb::Job& job, const pb::Job& parent) {
  pb::Input& input = *job.mutable_input();
  if (!job.has_init_from() || job.train().empty() || input.columns().empty() ||
      !find_format(input.format()).is_table || LossNeeds(job.graph()).ranks_items)
    return;
  const pb::Job bare = job_without_columns(job);
  TrainingSample sample(host, bare);
  const std::vector<std::string> known = accounted_columns(input, parent.input());
  if (!has_column_flags(input) &&
      columns_not_among(known, bare.input(), sample.first_rows()).empty())
    return;
  const int first = input.columns_size();
  for (const std::string& name : columns_not_among(known, bare.input(), sample.all())) {
    // An empty column waits for a job whose data shows its kind, unless a flag names it.
    pb::Column column;
    column.set_name(name);
    const auto guessed = guess_new_column(name, bare.input(), sample.all());
    const auto is_named = [&](const Patterns* flag) { return any_matches(*flag, name); };
    const std::array flags{&input.categorical(), &input.numeric(), &input.dates(), &input.text(),
                           &input.ignore()};
    if (guessed || std::ranges::any_of(flags, is_named))
      *input.add_columns() = guessed.value_or(column);
  }
  if (input.columns_size() == first) return;
  apply_column_flags(input, false);
  ignore_unread_columns(first, job);
  const std::vector<pb::Column*> added = used_columns_from(first, input);
  if (added.empty()) return;
  std::vector<std::string> names;
  for (pb::Column* column : added) {
    column->set_added_later(true);
    names.push_back(column->name());
  }
  learn_new_columns(added, bare, sample, parent.input(), input);
  const std::string what = (names.size() == 1 ? "column " : "columns ") + list_names(names);
  try {
    pb::Job fitted = job;
    fit_graph_to_input(fitted);
    growth_between(parent, fitted);
    spdlog::info("the model gains the {}", what);
  } catch (const Error& error) {
    spdlog::warn("the model cannot gain the {}, because {}\n  train a new model, or pass --ignore",
                 what, in_one_line(error.what()));
    input = without_new_columns(input, parent.input());
  }
}

}  // namespace troupe
