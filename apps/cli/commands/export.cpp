#include <fmt/format.h>

#include <algorithm>

#include "apps/cli/command.hpp"
#include "apps/cli/output.hpp"
#include "runtime/error.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {
namespace {

size_t choose_table(const pb::SavedModel& model, const Arguments& arguments) {
  std::vector<std::string> names;
  for (const pb::TableSpec& table : model.tables()) {
    if (arguments.has("--table") ? table.name() == arguments.text("--table") : !is_dense(table)) {
      return names.size();
    }
    names.push_back(table.name());
  }
  throw UsageError(
      "the model has no {}\n  pass --table with one of {}",
      arguments.has("--table") ? "table " + quote(arguments.text("--table")) : "sparse table",
      fmt::join(names, ", "));
}

/// A dense table's rows are those of its matrix, numbered from 0.
std::vector<RowView> rows_in_key_order(Store& store, size_t index) {
  const Table& table = store.tables().all[index];
  const size_t width = table.spec.width();
  std::vector<RowView> rows;
  if (is_dense(table.spec)) {
    for (uint64_t row = 0; row < table.spec.rows(); ++row) {
      rows.push_back({row, 0, {table.matrix.weights() + row * width, width}, 0});
    }
    return rows;
  }
  for (uint32_t id = 0; id < store.tables().partitions; ++id) {
    store.with(PartitionId{id}, [&](const Partition& partition) {
      partition.for_each_row(index, [&](const RowView& row) { rows.push_back(row); });
    });
  }
  std::ranges::sort(rows, {}, &RowView::key);
  return rows;
}

void export_table(const Arguments& arguments, const Host& host) {
  const std::string to = arguments.text("--to");
  if (to != "tsv" && to != "counts")
    throw UsageError("--to must be tsv or counts, not {}", quote(to));
  const std::string folder = arguments.text("MODEL");
  const pb::SavedModel model = read_model(host.disk, folder);
  const size_t table = choose_table(model, arguments);
  if (to == "counts" && is_dense(model.tables(static_cast<int>(table)))) {
    throw UsageError("a dense table has no ids to count");
  }
  Output output(host.disk, arguments.text("--output"));

  const auto store = load_weights(host.disk, folder, model);
  std::string text;
  for (const RowView& row : rows_in_key_order(*store, table)) {
    if (to == "counts") {
      fmt::format_to(std::back_inserter(text), "{}\t{}\n", row.key, row.count);
    } else {
      fmt::format_to(std::back_inserter(text), "{}\t{}\n", row.key, fmt::join(row.weights, "\t"));
    }
    output.write_if_large(text);
  }
  output.write(text);
  output.finish();
}

}  // namespace

Command export_command() {
  return {"export",
          "Write one of a saved model's tables as text, in order of id (words and categories are "
          "hashes)",
          "troupe export model --to tsv --output embeddings.tsv",
          {saved_model_argument(),
           {"--to", "tsv|counts", "Each id with its weights, or with how often it was trained", "",
            true},
           {"--table", "NAME", "The table (default: the first sparse one)"},
           {"--output", "FILE", "Write here and not to stdout"}},
          export_table};
}

}  // namespace troupe::cli
