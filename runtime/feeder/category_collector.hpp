#pragma once

#include "messages/wire.pb.h"
#include "runtime/data/formats/row_parser.hpp"

namespace troupe {

/// Collects the names of a task's categories while the task is read for training, so that a saved
/// model can show them without a further reading of the data. Not thread-safe, and not movable.
class CategoryCollector {
 public:
  /// Whether a lease is one for which the job wants names.
  static bool is_wanted(const pb::Job& job, const pb::Lease& lease);

  explicit CategoryCollector(const pb::Job& job);
  CategoryCollector(const CategoryCollector&) = delete;
  CategoryCollector& operator=(const CategoryCollector&) = delete;

  /// Adds the names in the window's rows of text. Packed records have none.
  void look(const Window& window);
  Names& names() { return names_; }

 private:
  Names names_;
  RowParser parser_;
};

}  // namespace troupe
