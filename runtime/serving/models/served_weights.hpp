#pragma once

#include "runtime/serving/models/model_version.hpp"
#include "runtime/serving/models/row_file.hpp"

namespace troupe {

/// A section, and the file that it lies in. It has no rows if `file` is null.
struct ServedSection {
  std::shared_ptr<const RowFile> file;
  RowSection section;

  /// Returns the record of `key`, or null if there is none. Throws if the file is damaged.
  const char* find(uint64_t key) const {
    if (!file) return nullptr;
    RowProbe probe(*file, section, key);
    probe.find_bucket();
    return probe.record();
  }
  const char* record(uint32_t row) const {
    return file->read(section.record_at(row), section.record_bytes);
  }
};

/// The sparse rows of one partition.
struct ServedPartition {
  /// A row in `changes` takes the place of the same key's row in `base`.
  struct Rows {
    ServedSection base;
    ServedSection changes;
  };

  /// One entry for each table. That of a dense table is empty.
  std::vector<Rows> tables;
  /// The files that the rows have been read from, in order.
  std::vector<pb::SavedPartition> files;
  /// The clock by which rows expire.
  uint64_t clock = 0;
};

/// The weights of one version of a model. Versions share the sections that have not changed between
/// them. The const methods are thread-safe.
class ServedWeights {
 public:
  /// If rows can expire, each record ends with this many bytes of RowActivity.
  static constexpr size_t kActivityBytes = sizeof(uint64_t) + sizeof(float);
  static void put_activity(RowActivity activity, char* bytes);

  /// These two are described in ModelVersion.
  void fill(Exchange& exchange) const;
  void for_each_row(size_t table, const ModelVersion::VisitRow& visit) const;

  bool has_expired(const char* record, const RowSection& section, uint64_t clock) const;
  /// Returns each file that holds rows, once.
  std::vector<std::shared_ptr<const RowFile>> files() const;

  TableSpecs specs;
  Expiry expiry{0, {}};
  /// The matrix of each table. That of a sparse table is empty.
  std::vector<Floats> matrices;
  std::vector<ServedPartition> partitions;

 private:
  const ServedPartition& holder_of(uint64_t key) const {
    return partitions[number(partition_of(key, static_cast<uint32_t>(partitions.size())))];
  }
  /// One key that is being looked up.
  struct Lookup;

  void finish(std::span<Lookup> lookups, Exchange& exchange) const;
  void require_whole(size_t table) const;
};

}  // namespace troupe
