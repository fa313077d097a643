#include <fmt/format.h>

#include "apps/cli/flags/command.hpp"
#include "apps/cli/terminal/format_numbers.hpp"
#include "apps/cli/terminal/json.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/storage/partition_file.hpp"
#include "runtime/storage/row_types.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {
namespace {

uint64_t rows_of(const pb::SavedModel& model, int table) {
  if (is_dense(model.tables(table))) return model.tables(table).rows();
  uint64_t rows = 0;
  for (const pb::SavedPartition& partition : model.partitions()) rows += partition.rows(table);
  return rows;
}

/// Returns the type in which a table's weights are stored.
pb::RowType type_of_table(const pb::SavedModel& model, int table) {
  for (const pb::IndexedRows::Section& section : model.partitions(0).indexed().sections()) {
    if (std::cmp_equal(section.table(), table)) return section.type();
  }
  return pb::FLOAT32;
}

/// Returns a layer's kind and settings as text, such as `pool { per_slot: true }`.
std::string kind_of(pb::Layer layer) {
  layer.clear_name();
  layer.clear_input();
  return layer.ShortDebugString();
}

/// Returns the columns that flags such as --user have named, each after the name of its flag.
std::vector<std::pair<std::string, std::string>> roles_of(const pb::Input& input) {
  std::vector<std::pair<std::string, std::string>> roles{{"user", input.user()},
                                                         {"item", input.item()},
                                                         {"history", input.history()},
                                                         {"time", input.time()},
                                                         {"group", input.group()}};
  std::erase_if(roles, [](const auto& role) { return role.second.empty(); });
  return roles;
}

Json model_as_json(const pb::SavedModel& model, const Schema& schema) {
  const pb::Job& job = model.job();
  Json json{{"model", job.graph().name()},         {"format_version", format_version_of(model)},
            {"model_digest", model_digest(model)}, {"bytes", bytes_of_model(model)},
            {"format", job.input().format()},      {"id_slots", schema.id_slots},
            {"float_slots", Json::object()},       {"classes", schema.classes}};
  if (model.has_row_type()) json["row_type"] = name_of(model.row_type());
  if (job.input().has_objective()) json["objective"] = job.input().objective();
  if (job.input().has_positive_label()) json["positive_label"] = job.input().positive_label();
  if (!job.input().labels().empty()) json["labels"] = job.input().labels();
  for (const auto& [role, column] : roles_of(job.input())) json[role] = column;
  if (job.dictionary().has_items()) json["items"] = job.dictionary().items().ids_size();
  for (const FloatSlot& slot : schema.float_slots) json["float_slots"][slot.name] = slot.width;
  for (const pb::Layer& layer : job.graph().layer()) {
    json["layers"].push_back(
        {{"name", layer.name()}, {"inputs", layer.input()}, {"kind", kind_of(layer)}});
  }
  for (int i = 0; i < model.tables_size(); ++i) {
    const pb::TableSpec& table = model.tables(i);
    json["tables"].push_back({{"name", table.name()},
                              {"dense", is_dense(table)},
                              {"rows", rows_of(model, i)},
                              {"width", table.width()}});
  }
  json["training"] = {{"train", job.train()},
                      {"init_from", job.init_from()},
                      {"passes", model.passes()},
                      {"records_trained", model.records_trained()},
                      {"batch_size", job.batch_size()},
                      {"optimizer", job.optimizer().name()},
                      {"learning_rate", std::stod(fmt::to_string(job.optimizer().learning_rate()))},
                      {"seed", job.seed()}};
  if (job.has_dense_optimizer()) json["training"]["dense_optimizer"] = job.dense_optimizer().name();
  if (model.has_valid()) json["valid"] = to_json(model.valid());
  if (model.has_test()) json["test"] = to_json(model.test());
  return json;
}

std::string input_as_text(const pb::Input& input, const Schema& schema) {
  std::vector<std::string> floats;
  for (const FloatSlot& slot : schema.float_slots) {
    floats.push_back(slot.name + (slot.width == 1 ? "" : fmt::format("[{}]", slot.width)));
  }
  std::string text = fmt::format("\ninput: {}\n", input.format());
  const auto add = [&](std::string_view title, const std::vector<std::string>& names) {
    if (!names.empty()) text += fmt::format("  {:<12} {}\n", title, fmt::join(names, " "));
  };
  const auto add_names = [&](std::string_view title, std::vector<std::string> names) {
    for (std::string& name : names) {
      if (name.find(' ') != std::string::npos) name = '"' + name + '"';
    }
    add(title, names);
  };
  add_names("id slots", schema.id_slots);
  add_names("float slots", floats);
  add_names("classes", schema.classes);
  add_names("labels", {input.labels().begin(), input.labels().end()});
  for (const auto& [role, column] : roles_of(input)) add(role, {column});
  if (input.has_positive_label()) add("yes is", {input.positive_label()});
  if (input.has_objective()) add("objective", {input.objective()});
  if (input.lowercase()) add("words", {"in lower case"});
  if (input.split_punctuation()) add("punctuation", {"split off"});
  if (input.ngrams() > 1) add("n-grams", {fmt::format("up to {}", input.ngrams())});
  if (input.has_padding_id()) add("padding id", {std::to_string(input.padding_id())});
  if (!input.pipe().empty()) add("pipe", {input.pipe()});
  return text;
}

std::string training_as_text(const pb::SavedModel& model) {
  const pb::Job& job = model.job();
  std::string text = fmt::format(
      "\ntraining:\n  data         {}\n  records      {}; passes {}; batch size {}; seed {}\n"
      "  optimizer    {}\n",
      fmt::join(job.train(), " "), with_commas(model.records_trained()), model.passes(),
      job.batch_size(), job.seed(), job.optimizer().ShortDebugString());
  if (job.has_dense_optimizer())
    text += fmt::format("  for dense    {}\n", job.dense_optimizer().ShortDebugString());
  if (job.has_init_from()) text += fmt::format("  started from {}\n", job.init_from());
  const auto add = [&](std::string_view title, const pb::Scores& scores) {
    text += fmt::format("  {:<12} {}\n{}", title, as_line(scores), further_lines(scores, 15));
  };
  if (model.has_valid()) add("valid", model.valid());
  if (model.has_test()) add("test", model.test());
  return text;
}

std::string model_as_text(const pb::SavedModel& model, const Schema& schema) {
  const pb::Job& job = model.job();
  std::string text =
      fmt::format("model: {}, {} on disk, digest {}, format version {}\n", job.graph().name(),
                  as_size(bytes_of_model(model)), model_digest(model), format_version_of(model));
  text += input_as_text(job.input(), schema);
  if (job.dictionary().has_items())
    text +=
        fmt::format("  items        {}\n", fmt::group_digits(job.dictionary().items().ids_size()));
  text += "\nlayers:\n";
  for (const pb::Layer& layer : job.graph().layer()) {
    text += fmt::format("  {:<12} {} of {}\n", layer.name(), kind_of(layer),
                        fmt::join(layer.input(), ", "));
  }
  text += "\ntables:\n";
  for (int i = 0; i < model.tables_size(); ++i) {
    const pb::TableSpec& table = model.tables(i);
    const pb::RowType type = type_of_table(model, i);
    text += fmt::format("  {:<18} {:<6} {:>12} x {:<5} {:>10}{}\n", table.name(),
                        is_dense(table) ? "dense" : "sparse", with_commas(rows_of(model, i)),
                        table.width(), as_size(rows_of(model, i) * row_bytes(type, table.width())),
                        type == pb::FLOAT32 ? "" : " as " + name_of(type));
  }
  return text + training_as_text(model);
}

void inspect(const Arguments& arguments, const Host& host) {
  const std::string folder = arguments.text("MODEL");
  const pb::SavedModel model = read_model(host.disk, folder);
  for (const pb::SavedPartition& partition : model.partitions()) {
    // The rows are not needed, but reading them verifies the file's checksum.
    read_partition(host.disk, folder, partition, [](const pb::RowChunk&) {});
  }
  const Schema schema = schema_of(model.job().input());
  arguments.has("--json") ? print_json(model_as_json(model, schema))
                          : print(model_as_text(model, schema));
}

}  // namespace

Command inspect_command() {
  return {"inspect", "Check a saved model's files, and show its graph, inputs, tables and training",
          "troupe inspect model", with_client_flags({saved_model_argument(), json_flag()}),
          inspect};
}

}  // namespace troupe::cli
