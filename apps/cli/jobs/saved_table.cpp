#include "apps/cli/jobs/saved_table.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/format.hpp"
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

}  // namespace

SavedTable::SavedTable(const Arguments& arguments, const Host& host, bool names_categories)
    : model(read_model(host.disk, arguments.text("MODEL"))),
      index(choose_table(model, arguments)),
      store(load_weights(host.disk, arguments.text("MODEL"), model, host.budget)),
      names(model.job()),
      only_ids(arguments.has("--ids")) {
  const Format& format = find_format(model.job().input().format());
  if (only_ids && arguments.has("--names"))
    throw UsageError("--ids and --names cannot be used together");
  only_ids |= format.has_categories && !names_categories && !arguments.has("--names");
  if (!names.empty() || is_dense(spec())) return;
  if (format.has_names) {
    spdlog::warn("the model has ids but no words, as after training on converted records");
  } else if (arguments.has("--names")) {
    spdlog::warn(
        "the model has no names, so ids are written\n  names are kept when a model is trained on "
        "CSV files or on text");
  }
}

Flag table_flag() {
  return {"--table", "NAME", "Which of the model's tables to use (default: the first sparse one)"};
}

}  // namespace troupe::cli
