#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/host/key_store.hpp"
#include "runtime/host/stream.hpp"

namespace troupe {

struct FileInfo {
  enum class Kind { kFile, kFolder, kStream };
  Kind kind;
  uint64_t bytes;
  /// The same for two paths to one file.
  std::pair<uint64_t, uint64_t> identity = {};
  /// When it was last written, in nanoseconds.
  uint64_t changed = 0;
  /// When that or anything else about it last changed. No program can set it.
  uint64_t touched = 0;
};

/// The file system. Thread-safe. Failures are thrown as Errors that name the path.
class Disk {
 public:
  virtual ~Disk() = default;

  /// Follows links. Empty if nothing is there.
  virtual std::optional<FileInfo> info(const std::string& path) = 0;
  /// The names in a folder, sorted.
  virtual std::vector<std::string> list(const std::string& folder) = 0;
  /// The paths that match a shell pattern, sorted.
  virtual std::vector<std::string> glob(const std::string& pattern) = 0;
  virtual std::unique_ptr<Source> open(const std::string& path, uint64_t offset) = 0;

  virtual std::unique_ptr<Sink> create(const std::string& path) = 0;
  /// Like `create`, but the first `keep` bytes stay.
  virtual std::unique_ptr<Sink> append(const std::string& path, uint64_t keep) = 0;
  /// Replaces `to` in one step that survives a power cut.
  virtual void rename(const std::string& from, const std::string& to) = 0;
  virtual void remove(const std::string& path) = 0;
  /// Makes a folder and those above it, unless it is there.
  virtual void make_folder(const std::string& path) = 0;
  /// Makes the names of the files that were created there survive a power cut.
  virtual void sync_folder(const std::string& folder) = 0;
  /// Keeps others from locking `folder` while the result lives. Null if another holds it.
  virtual std::shared_ptr<void> lock(const std::string& folder) = 0;
  /// Lock the folder first.
  virtual std::unique_ptr<KeyStore> open_keys(const std::string& folder, KeyStore::Use use) = 0;
};

/// The whole of a file that is no data file, such as a graph or a job. Refuses one above 64 MiB.
std::string read_small_file(Disk& disk, const std::string& path, size_t mebibytes = 64);

std::string join_path(const std::string& folder, std::string_view name);

}  // namespace troupe
