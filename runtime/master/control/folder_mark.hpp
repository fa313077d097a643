#pragma once

#include "runtime/master/control/master_io.hpp"

namespace troupe {

/// A file that the master leaves in a folder for a while, so that shards can check that they see
/// the same folder. It is made and removed on the disk thread. If this object is destroyed first,
/// the file is removed by whichever thread lets go of it last.
class FolderMark {
 public:
  explicit FolderMark(const MasterContext& context) : context_(context) {}

  void make(const std::string& folder, uint64_t number, Callback then, OnFailure fail);
  /// Removes the file, and calls `then`. If no file was asked for, it calls `then` at once.
  void remove(const Callback& then = [] {});

 private:
  const MasterContext& context_;
  /// The mark's file, which the inner pointer owns. Only the disk thread sets and resets the inner
  /// pointer.
  std::shared_ptr<std::shared_ptr<void>> file_;
};

}  // namespace troupe
