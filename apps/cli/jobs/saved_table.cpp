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

SavedTable::SavedTable(const Arguments& arguments, const Host& host)
    : model(read_model(host.disk, arguments.text("MODEL"))),
      index(choose_table(model, arguments)),
      store(load_weights(host.disk, arguments.text("MODEL"), model, host.budget)),
      names(model.job()),
      only_ids(arguments.has("--ids")) {
  if (names.empty() && !is_dense(spec()) && find_format(model.job().input().format()).has_names) {
    spdlog::warn("the model has ids but no words, as after training on converted records");
  }
}

Flag table_flag() {
  return {"--table", "NAME", "Which of the model's tables to use (default: the first sparse one)"};
}

}  // namespace troupe::cli
