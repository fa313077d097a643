#pragma once

#include <absl/container/flat_hash_map.h>

#include "messages/job.pb.h"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/records/id_names.hpp"
#include "runtime/data/records/record.hpp"
#include "runtime/data/scan/scan_settings.hpp"

namespace troupe {

/// The part of a scan that collects names, counts ids and lists triples. Not thread-safe.
class DictionaryMaker {
 public:
  static constexpr size_t kMaxIds = size_t{1} << 24;
  static constexpr size_t kMaxTriples = size_t{1} << 25;

  explicit DictionaryMaker(const ScanSettings& settings);

  /// Whether the job needs a dictionary at all.
  bool is_wanted() const { return wants_names_ || !counted_slots_.empty(); }
  /// Returns where the parser should collect the names behind ids, or null if the job keeps none.
  Names* names() { return wants_names_ ? &names_ : nullptr; }
  /// Counts the record's ids, and notes its triple. Throws if there are too many different ids.
  void add(const Record& record);

  /// Returns what has been collected so far, unsorted, for another DictionaryMaker to `add`.
  pb::Dictionary findings() const;
  /// Merges another DictionaryMaker's findings into this one. If `trained` is false, the data is
  /// not training data: its ids become known, but add nothing to the counts.
  void add(const pb::Dictionary& findings, bool trained);
  /// Returns the `inherited` dictionary with the findings added, and its ids sorted from most to
  /// least common. Throws if no id reaches the minimum count.
  pb::Dictionary freeze(const pb::Dictionary& inherited);

 private:
  void count(uint64_t id, uint64_t occurrences);
  void add_triple(uint64_t hash);

  bool wants_names_;
  NameHasher id_of_;
  uint32_t min_count_;
  size_t id_slots_;
  std::vector<size_t> counted_slots_;
  std::vector<size_t> triple_slots_;
  Names names_;
  absl::flat_hash_map<uint64_t, uint64_t> counts_;
  std::vector<uint64_t> triples_;
  bool too_many_triples_ = false;
};

}  // namespace troupe
