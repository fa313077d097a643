#include "runtime/storage/saved_model.hpp"

#include <spdlog/spdlog.h>

#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/storage/draft_file.hpp"
#include "runtime/storage/partition_file.hpp"
#include "runtime/storage/row_chunks.hpp"
#include "runtime/storage/table_loader.hpp"

namespace troupe {
namespace {

constexpr std::string_view kManifestDraft = "__model__.draft";
constexpr std::string_view kMarkPrefix = ".troupe-";
/// `__model__` starts with this text. After it come the version in four bytes, the message's
/// checksum in eight, and the message.
constexpr std::string_view kMagic = "troupe model";
constexpr size_t kHeaderBytes = kMagic.size() + 4 + 8;

std::string path_of_mark(const std::string& folder, uint64_t mark) {
  return join_path(folder, fmt::format("{}{:016x}", kMarkPrefix, mark));
}

std::string shape_of(const pb::TableSpec& table) {
  return is_dense(table)
             ? fmt::format("{} of {} x {}", quote(table.name()), table.rows(), table.width())
             : fmt::format("{} of width {}", quote(table.name()), table.width());
}

void require_same_tables(const std::string& folder, const pb::SavedModel& model,
                         const std::vector<Table>& tables) {
  const auto saved = static_cast<size_t>(model.tables_size());
  for (size_t i = 0; i < std::max(saved, tables.size()); ++i) {
    const std::string theirs = i < saved ? shape_of(model.tables(static_cast<int>(i))) : "nothing";
    const std::string ours = i < tables.size() ? shape_of(tables[i].spec) : "nothing";
    if (theirs == ours) continue;
    throw Error(
        "{}: the saved model has table {} where this job has {}\n  a model keeps its shape: "
        "leave out --model, --dim and --hidden",
        folder, theirs, ours);
  }
}

/// Whether the job has something that came with format version 3.
bool needs_version_3(const pb::Job& job) {
  const auto is_new_layer = [](const pb::Layer& layer) {
    const auto names_role = [](const std::string& input) {
      return input.starts_with("@item") || input == "@history" || input == "@user_features";
    };
    return layer.kind_case() > pb::Layer::kHierarchicalSigmoid || layer.has_label() ||
           layer.has_loss_weight() || layer.per_label() || layer.embedding().has_last() ||
           layer.embedding().has_history_decay() || layer.fully_connected().same_width() ||
           layer.fully_connected().has_dim_factor() ||
           (layer.has_pool() && layer.input_size() > 1) ||
           std::ranges::any_of(layer.input(), names_role);
  };
  const pb::Input& input = job.input();
  return job.has_dense_optimizer() || input.has_user() || input.has_item() || input.has_history() ||
         input.has_time() || !input.labels().empty() || !input.cross().empty() ||
         std::ranges::any_of(input.columns(), &pb::Column::added_later) ||
         std::ranges::any_of(job.graph().layer(), is_new_layer) ||
         std::ranges::any_of(job.graph().table(), &pb::Table::per_field);
}

/// Takes over a saved model's count of records, and the counts of updates that its optimisers need.
void take_over_counters(const pb::SavedModel& model, ParameterStore& store) {
  const Tables& tables = store.tables();
  const bool same_sparse = model.job().optimizer().name() == tables.optimizer.name;
  const bool same_dense = dense_optimizer_of(model.job()).name() == tables.dense_optimizer.name;
  // Every run reaches every partition, so all partitions have the same clock and steps.
  const pb::SavedPartition& first = model.partitions(0);
  store.with_each([&](Partition& own) {
    own.set_clock(first.clock());
    if (!same_sparse) return;
    own.set_steps(first.steps());
    // A new dense optimiser has had none of the earlier updates.
    own.set_sparse_only_steps(same_dense ? first.sparse_only_steps() : first.steps());
  });
}

/// Returns the paths of the partition files and drafts in `folder` that `model` does not name.
std::vector<std::string> files_not_in(Disk& disk, const std::string& folder,
                                      const pb::SavedModel& model) {
  std::set<std::string> needed;
  for (const pb::SavedPartition& partition : model.partitions()) needed.insert(partition.file());
  std::vector<std::string> paths;
  for (const std::string& name : disk.list(folder)) {
    if (name == kManifestDraft || (is_partition_file(name) && !needed.contains(name)))
      paths.push_back(join_path(folder, name));
  }
  return paths;
}

}  // namespace

uint32_t format_version_of(const pb::SavedModel& model) {
  if (std::ranges::any_of(model.partitions(), &pb::SavedPartition::has_indexed)) return 4;
  if (needs_version_3(model.job())) return 3;
  const pb::Input& input = model.job().input();
  const pb::Graph& graph = model.job().graph();
  const auto is_new_column = [](const pb::Column& column) {
    return column.kind() > pb::Column::IGNORED || column.also_categorical();
  };
  const auto is_new_layer = [](const pb::Layer& layer) {
    return layer.kind_case() > pb::Layer::kCustom || layer.interaction().per_dimension();
  };
  const bool has_new_syntax = input.no_header() || !input.column_names().empty() ||
                              input.has_quotes() || input.has_label_prefix() ||
                              !input.triple_order().empty() || input.ignore_by_initial() ||
                              (input.format() == "triples" && input.has_delimiter());
  const bool is_new = input.more_missing_words() || !input.numbers().empty() ||
                      input.has_value_divisor() || input.has_positive_label() ||
                      input.has_target() || input.has_objective() || has_new_syntax ||
                      std::ranges::any_of(input.columns(), is_new_column) ||
                      std::ranges::any_of(graph.layer(), is_new_layer) ||
                      std::ranges::any_of(graph.table(), &pb::Table::per_class);
  return is_new ? 2 : 1;
}

std::shared_ptr<void> claim_folder(Disk& disk, const std::string& folder) {
  std::shared_ptr<void> lock;
  try {
    disk.make_folder(folder);
    if ((lock = disk.lock(folder))) {
      // This comes first, because what a killed job left behind may be what fills the disk.
      remove_unsaved_files(disk, folder);
      DraftFile(disk, join_path(folder, kManifestDraft)).create()->write(kMagic);
      // A master that was killed may have left its marker file behind.
      for (const std::string& name : disk.list(folder)) {
        if (name.starts_with(kMarkPrefix)) disk.remove(join_path(folder, name));
      }
    }
  } catch (const Error& error) {
    throw Error("the output folder {} is not writable: {}\n  choose another --output", folder,
                error.what());
  }
  if (!lock) throw Error("{}: another job is writing here\n  choose another --output", folder);
  return lock;
}

std::shared_ptr<void> mark_folder(Disk& disk, const std::string& folder, uint64_t mark) {
  const std::string path = path_of_mark(folder, mark);
  disk.create(path)->sync();
  return {&disk, [path](Disk* own) {
            try {
              own->remove(path);
            } catch (const Error& error) {
              spdlog::warn(error.what());
            }
          }};
}

bool has_mark(Disk& disk, const std::string& folder, uint64_t mark) {
  return disk.info(path_of_mark(folder, mark)).has_value();
}

void require_mark(Disk& disk, const std::string& folder, uint64_t mark) {
  if (has_mark(disk, folder, mark)) return;
  throw Error(
      "{}: a shard does not see the folder that the master sees there\n  choose an --output that "
      "they share",
      folder);
}

void commit_model(Disk& disk, const std::string& folder, const pb::SavedModel& model) {
  const std::string message = model.SerializeAsString();
  std::string bytes(kMagic);
  append_number(bytes, format_version_of(model));
  append_number(bytes, stable_hash(message));
  DraftFile(disk, join_path(folder, kManifestDraft))
      .write_as(join_path(folder, kManifest), bytes + message);
  for (const std::string& path : files_not_in(disk, folder, model)) disk.remove(path);
}

void remove_unsaved_files(Disk& disk, const std::string& folder) {
  try {
    if (!disk.info(folder)) return;
    const std::vector<std::string> unsaved = files_not_in(
        disk, folder, has_model(disk, folder) ? read_model(disk, folder) : pb::SavedModel());
    // A power cut must not bring back an earlier manifest whose files are gone.
    if (!unsaved.empty()) disk.sync_folder(folder);
    for (const std::string& path : unsaved) disk.remove(path);
  } catch (const Error& error) {
    spdlog::debug("the files of an unfinished save are left until the next one: {}", error.what());
  }
}

bool has_model(Disk& disk, const std::string& folder) {
  return disk.info(join_path(folder, kManifest)).has_value();
}

bool is_side_file(std::string_view name) {
  return name == kHistoryFile || name == kReportFile || name == "__fluid__.json";
}

bool is_name_in_model(std::string_view name) {
  return name == kManifest || is_side_file(name) || is_partition_file(name);
}

std::vector<std::string> row_files_of(const pb::SavedModel& model, const std::string& folder) {
  std::vector<std::string> names;
  for (const pb::SavedPartition& partition : model.partitions()) names.push_back(partition.file());
  if (std::ranges::all_of(names, is_partition_file)) return names;
  throw Error("{}: the file is damaged: it names a file that no model has",
              join_path(folder, kManifest));
}

bool is_file_of_model(Disk& disk, const std::string& path) {
  const size_t start = path.rfind('/') + 1;
  return is_name_in_model(path.substr(start)) &&
         has_model(disk, start == 0 ? "." : path.substr(0, start));
}

pb::SavedModel read_model(Disk& disk, const std::string& folder) {
  return parse_manifest(read_manifest(disk, folder), folder);
}

std::string read_manifest(Disk& disk, const std::string& folder) {
  if (!has_model(disk, folder)) {
    throw Error("{}: no saved model is there\n  name a folder that troupe train --output wrote",
                folder);
  }
  // The limit is generous because of the dictionary, which is most of the file.
  return read_small_file(disk, join_path(folder, kManifest), 1024);
}

pb::SavedModel parse_manifest(std::string_view bytes, const std::string& folder) {
  const std::string path = join_path(folder, kManifest);
  if (bytes.size() < kHeaderBytes || !bytes.starts_with(kMagic)) {
    throw Error("{}: the file is damaged, or is not a troupe model", path);
  }
  if (const auto version = load_number<uint32_t>(bytes.substr(kMagic.size()));
      version < 1 || version > kModelFormatVersion) {
    throw Error(
        "{}: the model has format version {}, and this troupe reads up to {}\n  upgrade troupe",
        path, version, kModelFormatVersion);
  }
  const std::string_view message = bytes.substr(kHeaderBytes);
  pb::SavedModel model;
  if (load_number<uint64_t>(bytes.substr(kMagic.size() + 4)) != stable_hash(message) ||
      !model.ParseFromArray(message.data(), static_cast<int>(message.size())) ||
      model.partitions().empty()) {
    throw Error("{}: the file is damaged: its checksum is wrong\n  restore the model from a copy",
                path);
  }
  return model;
}

void load_parameters(Disk& disk, const std::string& folder, const pb::SavedModel& model,
                     ParameterStore& store, const Growth& growth) {
  const Tables& tables = store.tables();
  if (growth.empty()) require_same_tables(folder, model, tables.all);
  take_over_counters(model, store);
  std::vector<TableLoader> loaders;
  loaders.reserve(static_cast<size_t>(model.tables_size()));
  for (const pb::TableSpec& table : model.tables()) {
    const pb::Optimizer& saved =
        is_dense(table) ? dense_optimizer_of(model.job()) : model.job().optimizer();
    loaders.emplace_back(table, find_optimizer(saved.name()), growth, store);
  }
  // The weights of a dense table that has grown move to other blocks, and so to other partitions.
  const bool same_placement = growth.empty() &&
                              std::cmp_equal(model.partitions_size(), tables.partitions) &&
                              model.job().dispatcher() == tables.dispatcher;
  for (const pb::SavedPartition& partition : model.partitions()) {
    if (same_placement && !tables.owned.has(PartitionId{partition.partition()})) continue;
    read_partition(disk, folder, partition, [&](const pb::RowChunk& chunk) {
      loaders[table_of(chunk, loaders.size())].load(chunk);
    });
  }
}

pb::Job without_optimizer_state(pb::Job job) {
  job.mutable_optimizer()->set_name("sgd");
  job.mutable_optimizer()->clear_shrink_every();
  job.clear_dense_optimizer();
  job.clear_evict_after();
  job.clear_admit_after();
  return job;
}

std::unique_ptr<ParameterStore> load_weights(Disk& disk, const std::string& folder,
                                             const pb::SavedModel& model, const Budget* budget) {
  auto store = std::make_unique<ParameterStore>(
      TableSpecs(model.tables().begin(), model.tables().end()),
      StoreSettings::of(without_optimizer_state(model.job())), OwnedPartitions(), budget);
  load_parameters(disk, folder, model, *store);
  return store;
}

uint64_t bytes_of_model(const pb::SavedModel& model) {
  uint64_t bytes = 0;
  for (const pb::SavedPartition& partition : model.partitions()) bytes += partition.bytes();
  return bytes;
}

std::string model_digest(const pb::SavedModel& model) {
  uint64_t digest = 0;
  for (const pb::SavedPartition& partition : model.partitions()) digest += partition.digest();
  return fmt::format("{:016x}", digest);
}

bool holds_model(Disk& disk, const std::string& folder, const std::string& digest) {
  try {
    return model_digest(read_model(disk, folder)) == digest;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace troupe
