#include "runtime/job/init_vectors.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/hash.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/input/vector_file.hpp"
#include "runtime/data/input/vector_keys.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// Throws unless the job may start from its vectors, and they can be read several times.
void require_vectors_file(Disk& disk, const pb::Job& job) {
  if (job.has_init_from() || job.from_last_job()) {
    throw UsageError(
        "--init-vectors is for a new model, and this job starts from a trained one\n  leave out "
        "--init-vectors or {}",
        job.from_last_job() ? "--continue" : "--init-from");
  }
  const auto info = disk.info(job.init_vectors());
  if (info && info->kind == FileInfo::Kind::kFile) return;
  throw Error("{}: {}\n  --init-vectors takes a word2vec, GloVe or .npy file on a disk",
              job.init_vectors(), info ? "it is not a regular file" : "there is no such file");
}

void require_table_for_vectors(const pb::Job& job, uint32_t width) {
  const std::string name = table_for_vectors(job);
  const auto& tables = job.graph().table();
  const auto table = std::ranges::find(tables, name, &pb::Table::name);
  if (table == tables.end()) {
    std::vector<std::string> names;
    for (const pb::Table& other : tables) names.push_back(other.name());
    throw UsageError("--init-vectors: model {} has no table {}\n  its tables are {}",
                     quote(job.graph().name()), quote(name), list_names(names));
  }
  const auto salts_keys = [&](const pb::Layer& layer) {
    return layer.embedding().table() == name && layer.embedding().separate_slots();
  };
  if (table->per_class() || table->per_field() ||
      std::ranges::any_of(job.graph().layer(), salts_keys)) {
    throw UsageError(
        "--init-vectors: table {} does not have one plain vector for each id\n  choose another "
        "--model, or another table with --set init_vectors_table=NAME",
        quote(name));
  }
  if (table->width() == width) return;
  const bool follows_dim = table->has_dim_factor() ? table->dim_factor() == 1 : name == "embedding";
  throw UsageError("{}: the vectors have {} numbers, but table {} has the width {}\n  pass {}",
                   job.init_vectors(), width, quote(name), table->width(),
                   follows_dim ? fmt::format("--dim {}", width)
                               : "a --model that has vectors, or --set init_vectors_table=NAME");
}

}  // namespace

void take_vectors_from_init_from(Disk& disk, pb::Job& asked) {
  if (!asked.has_init_from() || asked.has_init_vectors() || asked.train().empty()) return;
  const auto info = disk.info(asked.init_from());
  if (!info || info->kind != FileInfo::Kind::kFile || is_file_of_model(disk, asked.init_from()))
    return;
  try {
    const VectorFile vectors(disk, asked.init_from());
  } catch (const Error& error) {
    throw Error("{}: no saved model is there, and it cannot be read as vectors either:\n{}",
                asked.init_from(), error.what());
  }
  asked.set_init_vectors(asked.init_from());
  asked.clear_init_from();
}

std::optional<uint32_t> width_of_vectors(Disk& disk, const pb::Job& job) {
  if (!job.has_init_vectors()) return std::nullopt;
  require_vectors_file(disk, job);
  return VectorFile(disk, job.init_vectors()).width();
}

void check_init_vectors(const Host& host, pb::Job& resolved) {
  if (!resolved.has_init_vectors()) return;
  require_vectors_file(host.disk, resolved);
  VectorFile file(host.disk, resolved.init_vectors());
  require_table_for_vectors(resolved, file.width());
  VectorKeys keys(resolved.input(), file.has_names());
  Names names(resolved.max_name_bytes());
  names.add_all(resolved.dictionary().names());
  uint64_t usable = 0;
  while (file.next()) {
    InterruptionCheck::poll();
    if (!keys.key_of(file.name())) continue;
    ++usable;
    const std::string& name = keys.stored_name();
    if (!name.empty() && !resolved.output().empty()) names.add(stable_hash(name), name);
  }
  if (!names.text().empty()) resolved.mutable_dictionary()->set_names(names.text());
  const Format& format = find_format(resolved.input().format());
  const bool hashes_ids = format.has_names || format.is_table;
  if (usable > 0 && (file.has_names() || !hashes_ids || resolved.input().has_item())) {
    return spdlog::info("table {} starts from {}, with {} of its vectors",
                        quote(table_for_vectors(resolved)), resolved.init_vectors(), usable);
  }
  spdlog::warn("{}: no vector has a name that the data could have, so none is of use\n  {}",
               resolved.init_vectors(),
               !file.has_names() ? "write the rows' names to NAME.keys.txt, beside NAME.npy"
               : format.is_table ? "name each vector COLUMN=VALUE, or pass --item COLUMN"
                                 : "name each vector as the data names its ids");
}

}  // namespace troupe
