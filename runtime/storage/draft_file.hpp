#pragma once

#include <memory>
#include <string>

#include "runtime/host/disk.hpp"

namespace troupe {

/// A file that is written under a temporary name. Unless it gets its final name, it is removed when
/// this object is destroyed, so a write that fails does not keep the disk full.
class DraftFile {
 public:
  DraftFile(Disk& disk, std::string path) : disk_(disk), path_(std::move(path)) {}
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  std::unique_ptr<Sink> create();
  /// Gives the file its final name, in one atomic step. The caller must sync the file first.
  void rename_to(const std::string& path);
  /// Creates the file with these bytes, syncs it, and renames it to `path`.
  void write_as(const std::string& path, std::string_view bytes);

 private:
  Disk& disk_;
  std::string path_;
  bool exists_ = false;
};

}  // namespace troupe
