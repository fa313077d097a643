#pragma once

#include <absl/container/flat_hash_set.h>

#include <optional>

#include "messages/job.pb.h"

namespace troupe {

/// Returns the name of the table that the job's --init-vectors are for.
std::string table_for_vectors(const pb::Job& job);

/// Finds the key that training would give to a name in a file of vectors. Not thread-safe.
class VectorKeys {
 public:
  /// If `has_names` is false, the names are only the numbers of a matrix's rows.
  VectorKeys(const pb::Input& input, bool has_names);

  /// Returns nothing if the input cannot have this name.
  std::optional<uint64_t> key_of(std::string_view name);
  /// The last name, as a model's dictionary would have it. It is empty if that name was an id.
  const std::string& stored_name() const { return stored_; }

 private:
  uint64_t category(std::string_view column, std::string_view value);

  bool has_words_ = false;
  bool lowercases_words_ = false;
  bool lowercases_categories_ = false;
  std::string item_;
  std::string history_;
  absl::flat_hash_set<std::string> columns_;
  std::string lowered_;
  std::string stored_;
};

}  // namespace troupe
