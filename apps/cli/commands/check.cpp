#include <spdlog/spdlog.h>

#include <cmath>

#include "apps/cli/flags/command.hpp"
#include "apps/cli/flags/spool_stdin.hpp"
#include "apps/cli/terminal/format_numbers.hpp"
#include "apps/cli/terminal/json.hpp"
#include "apps/cli/terminal/warning_log.hpp"
#include "runtime/base/error.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/input/read_batches.hpp"
#include "runtime/data/scan/batch_stats.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/job/stages/job_scan.hpp"
#include "runtime/nn/network.hpp"
#include "runtime/params/optimizers/optimizer.hpp"
#include "runtime/params/tables/sparse_table.hpp"
#include "runtime/params/tables/store_settings.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kBadRowsShown = 10;

/// How many records have a value for one of several labels, and how many of those are yes.
struct LabelCounts {
  uint64_t given = 0;
  uint64_t yes = 0;
};

struct Findings {
  BatchStats stats;
  uint64_t bad_rows = 0;
  std::vector<std::string> first_bad_rows = {};
  uint64_t model_bytes = 0;
  std::vector<LabelCounts> several_labels = std::vector<LabelCounts>(stats.schema.labels.size());
};

void count_labels(const pb::Batch& batch, std::vector<LabelCounts>& labels) {
  for (size_t at = 0; const float value : batch.label_values()) {
    LabelCounts& counts = labels[at++ % labels.size()];
    counts.given += std::isnan(value) ? 0 : 1;
    counts.yes += value == 1 ? 1 : 0;
  }
}

/// Returns an upper bound on the model's memory. Every table that is keyed by ids is counted as if
/// it had a row for every distinct id.
uint64_t model_bytes(const pb::Job& job, const TableSpecs& tables, uint64_t distinct_ids) {
  uint64_t bytes = 0;
  for (const pb::TableSpec& table : tables) {
    const pb::Optimizer& optimizer = is_dense(table) ? dense_optimizer_of(job) : job.optimizer();
    const size_t planes = find_optimizer(optimizer.name()).planes + 1;
    const uint64_t row_bytes = table.width() * planes * sizeof(float);
    const bool takes_ids =
        !is_dense(table) && std::ranges::none_of(job.graph().layer(), [&](const pb::Layer& layer) {
          return layer.embedding().table() == table.name() && layer.embedding().bucket_floats();
        });
    bytes += takes_ids ? distinct_ids * (row_bytes + SparseTable::kMaxOverheadBytes)
                       : table.rows() * row_bytes;
  }
  return bytes;
}

Findings read_everything(const Host& host, pb::Job job) {
  const Tasks tasks = split_into_tasks(host, job.input(), job.train(), TaskSize::of(job));
  *job.mutable_input() = scanned_input(host, job, tasks);
  const TableSpecs tables = tables_of(job.graph(), job.input());

  Findings found{BatchStats(schema_of(job.input()))};
  if (job.input().label_kind() != pb::Input::CLASS) found.stats.labels.clear();
  for_each_batch(host, job.input(), tasks, Labels::kRequired, BadRows::kList,
                 [&](const pb::Batch& batch) {
                   found.stats.add(batch);
                   count_labels(batch, found.several_labels);
                   for (const pb::BadRow& row : batch.bad_rows()) {
                     if (++found.bad_rows <= kBadRowsShown)
                       found.first_bad_rows.push_back(row.error());
                   }
                 });
  // A table's numbers are shown as they were written, and not as the model sees them.
  for (size_t i = 0; BatchStats::FloatRange & range : found.stats.float_slots) {
    const NumberScale* scale = found.stats.schema.scale_of(i++);
    if (scale == nullptr || range.lowest > range.highest) continue;
    const auto written = [&](float standard) {
      const double number = scale->restore(standard);
      return std::abs(number) < 1e-5 * scale->spread ? 0 : static_cast<float>(number);
    };
    range = {written(range.lowest), written(range.highest)};
  }
  found.model_bytes = model_bytes(job, tables, found.stats.distinct_ids.size());
  return found;
}

std::string label_name(const Schema& schema, size_t label) {
  return schema.classes.empty() ? std::to_string(label) : schema.classes[label];
}

/// Whether a slot is the history that a job builds from events. The files do not have its ids.
bool is_built_history(const pb::Job& job, const Schema& schema, size_t slot) {
  return job.input().builds_history() && slot == schema.history_slot;
}

Json findings_as_json(const pb::Job& job, const Findings& found) {
  const BatchStats& stats = found.stats;
  Json json{{"rows", stats.records + found.bad_rows},
            {"records", stats.records},
            {"bad_rows", found.bad_rows},
            {"first_bad_rows", found.first_bad_rows},
            {"distinct_ids", stats.distinct_ids.size()},
            {"model", job.graph().name()},
            {"model_bytes", found.model_bytes}};
  for (const pb::Column& column : job.input().columns())
    json["columns"][column.name()] = describe_kind(column);
  json["warnings"] = logged_warnings();
  for (size_t i = 0; i < stats.labels.size(); ++i) {
    json["labels"][label_name(stats.schema, i)] = stats.labels[i];
  }
  for (size_t i = 0; const LabelCounts& counts : found.several_labels) {
    const LabelColumn& label = stats.schema.labels[i++];
    Json& own = json["labels"][label.name] = {{"records", counts.given},
                                              {"missing", stats.records - counts.given}};
    if (!label.scale) own["yes"] = counts.yes;
  }
  for (size_t i = 0; const BatchStats::IdSlot& slot : stats.id_slots) {
    const size_t number = i++;
    if (is_built_history(job, stats.schema, number)) continue;
    json["slots"].push_back({{"name", stats.schema.id_slots[number]},
                             {"ids", slot.ids},
                             {"longest", slot.longest},
                             {"empty_records", slot.empty_records}});
  }
  for (size_t i = 0; const FloatSlot& slot : stats.schema.float_slots) {
    const BatchStats::FloatRange range = stats.float_slots[i++];
    json["slots"].push_back({{"name", slot.name},
                             {"floats", slot.width},
                             {"lowest", range.lowest},
                             {"highest", range.highest}});
  }
  return json;
}

std::string findings_as_text(const pb::Job& job, const Findings& found) {
  const BatchStats& stats = found.stats;
  const auto per_record = [&](uint64_t count) {
    return static_cast<double>(count) / static_cast<double>(std::max<uint64_t>(stats.records, 1));
  };
  std::string text = fmt::format(
      "rows          {}\nbad rows      {}\ndistinct ids  {}\nmemory        {} to train {} with {}\n"
      "{}",
      with_commas(stats.records + found.bad_rows), with_commas(found.bad_rows),
      with_commas(stats.distinct_ids.size()), as_size(found.model_bytes), job.graph().name(),
      job.optimizer().name(),
      stats.labels.empty() && found.several_labels.empty() ? "" : "\nlabels:\n");
  for (size_t i = 0; i < stats.labels.size(); ++i) {
    text += fmt::format("  {:<16} {:>12} {:6.2f}%\n", label_name(stats.schema, i),
                        with_commas(stats.labels[i]), 100 * per_record(stats.labels[i]));
  }
  for (size_t i = 0; const LabelCounts& counts : found.several_labels) {
    const LabelColumn& label = stats.schema.labels[i++];
    text += fmt::format("  {:<16} {}; missing in {:.1f}%\n", label.name,
                        label.scale ? "a number"
                                    : fmt::format("{} yes and {} no", with_commas(counts.yes),
                                                  with_commas(counts.given - counts.yes)),
                        100 * per_record(stats.records - counts.given));
  }
  text += "\nslots:\n";
  for (size_t i = 0; const BatchStats::IdSlot& slot : stats.id_slots) {
    const size_t number = i++;
    if (is_built_history(job, stats.schema, number)) continue;
    text += fmt::format("  {:<16} {:.2f} ids a record, at most {}; empty in {:.1f}%\n",
                        stats.schema.id_slots[number], per_record(slot.ids), slot.longest,
                        100 * per_record(slot.empty_records));
  }
  for (size_t i = 0; const FloatSlot& slot : stats.schema.float_slots) {
    const BatchStats::FloatRange range = stats.float_slots[i++];
    text += fmt::format("  {:<16} floats of width {}, from {:.4g} to {:.4g}\n", slot.name,
                        slot.width, range.lowest, range.highest);
  }
  return text;
}

void check(const Arguments& arguments, const Host& host) {
  pb::Job asked = spooled(host.disk, arguments.job());
  if (!asked.has_model()) asked.set_model(kUsualModel);
  const pb::Job job =
      resolve_job(host, asked, {.settings = arguments.all("--set"), .fitting = Fitting::kInput});
  const Findings found = read_everything(host, job);
  arguments.has("--json") ? print_json(findings_as_json(job, found))
                          : print(findings_as_text(job, found));

  for (const std::string& row : found.first_bad_rows) spdlog::warn("{}", row);
  if (found.bad_rows > job.max_bad_rows()) {
    throw Error("bad rows: {}; the first is {}\n  fix them, or train with --max-bad-rows {}",
                found.bad_rows, found.first_bad_rows[0], found.bad_rows);
  }
  if (found.stats.records == 0) throw Error("the input has no usable records");
}

}  // namespace

Command check_command() {
  return {"check", "Report the data's rows, fields, labels and memory needs, without training",
          "troupe check --data days/ --format criteo --model ctr-dnn",
          with_input_flags(with_objective_flags({
              {"--data", "PATH...", "The data to check: files, folders or globs", "train", true},
              {"--model", "NAME|FILE",
               "Check the data for this model (default: the format's usual model)", "model"},
              {"--dim", "N", "The width of the embeddings, for the memory estimate", "dim"},
              {"--optimizer", "NAME",
               "The optimiser, for the memory estimate. One of:\n" + optimizer_names(),
               "optimizer.name"},
              {"--set", "KEY=VALUE...", "Set any field of the job or its graph"},
              json_flag(),
          })),
          check};
}

}  // namespace troupe::cli
