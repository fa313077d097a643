#pragma once

#include <string>
#include <vector>

#include "messages/wire.pb.h"
#include "runtime/data/records/schema.hpp"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// Notices input whose ids are mostly unknown to a model, so that its predictions mean little. It
/// looks only at the first records. Not thread-safe.
class UnknownValues {
 public:
  /// `store` holds the model that `job` describes, and must outlive this object.
  UnknownValues(const pb::Job& job, ParameterStore& store);

  void add(const pb::Batch& batch);
  /// Logs a warning for the columns whose values were mostly unknown. In a format that has no
  /// columns, all slots are judged together.
  void warn() const;

 private:
  struct Slot {
    /// The table that has a row for each id of the slot that the model knows, if there is one.
    std::optional<size_t> table = {};
    uint64_t ids = 0;
    uint64_t unknown = 0;
  };

  Schema schema_;
  bool has_columns_;
  ParameterStore& store_;
  std::vector<Slot> slots_;
  uint64_t records_ = 0;
};

}  // namespace troupe
