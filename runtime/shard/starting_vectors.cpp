#include "runtime/shard/starting_vectors.hpp"

#include "runtime/data/input/vector_file.hpp"
#include "runtime/data/input/vector_keys.hpp"

namespace troupe {

void load_starting_vectors(Disk& disk, const pb::Job& job, ParameterStore& store) {
  const std::string& path = job.init_vectors();
  if (!disk.info(path))
    throw Error("{}: a shard does not see this file\n  put it where all the shards can read it",
                path);
  VectorFile file(disk, path);
  const TableSpecs specs = store.tables().specs();
  const auto spec = std::ranges::find(specs, table_for_vectors(job), &pb::TableSpec::name);
  if (spec == specs.end() || is_dense(*spec) || spec->width() != file.width())
    throw Error("{}: the vectors no longer fit the job's table\n  submit the job again", path);
  const auto table = static_cast<size_t>(spec - specs.begin());
  const auto& ids = job.dictionary().ids();
  const absl::flat_hash_set<uint64_t> vocabulary(ids.begin(), ids.end());
  VectorKeys keys(job.input(), file.has_names());
  absl::flat_hash_set<uint64_t> loaded;
  while (file.next()) {
    const auto key = keys.key_of(file.name());
    if (!key || (!vocabulary.empty() && !vocabulary.contains(*key))) continue;
    const auto owner = store.owner(table, *key);
    if (!owner || !loaded.insert(*key).second) continue;
    store.with(*owner, [&](Partition& own) {
      own.restore(table, {*key, 0, file.values(), file.width()}, 0);
    });
  }
}

}  // namespace troupe
