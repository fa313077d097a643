#include "apps/cli/jobs/saved_table.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/inference/neighbours.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {
namespace {

size_t table_asked_for(const pb::SavedModel& model, const Arguments& arguments) {
  return choose_table(
      {model.tables().begin(), model.tables().end()},
      arguments.has("--table") ? std::optional(arguments.text("--table")) : std::nullopt,
      "--table");
}

}  // namespace

SavedTable::SavedTable(const Arguments& arguments, const Host& host, bool names_categories)
    : model(read_model(host.disk, arguments.text("MODEL"))),
      index(table_asked_for(model, arguments)),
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
