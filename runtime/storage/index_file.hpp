#pragma once

#include <functional>
#include <optional>
#include <string>

#include "messages/job.pb.h"
#include "runtime/host/disk.hpp"

namespace troupe {

/// The hidden file in a model's folder that keeps an index of the model's items. Its name has the
/// version of its format, the model's digest and a checksum. The model does not need it, and the
/// next job that writes to the folder removes it.
class IndexFile {
 public:
  /// `digest` and `items` are those of the model in `folder`.
  IndexFile(Disk& disk, std::string folder, std::string_view digest, const pb::Items& items);

  /// Returns the path of this model's index, if there is one whose checksum is right.
  std::optional<std::string> find() const;
  /// Has `write` fill a draft at the path that it is given. The draft then takes the place of any
  /// other index in the folder. Throws if the folder cannot be written.
  void replace(const std::function<void(const std::string&)>& write) const;

 private:
  /// Returns the name that the file at `path` should have.
  std::string name_for(const std::string& path) const;

  Disk& disk_;
  std::string folder_;
  /// The name without the checksum.
  std::string stem_;
  /// A hash of the items in their order, which the model's digest does not cover.
  uint64_t items_hash_;
};

}  // namespace troupe
