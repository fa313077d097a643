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
  /// The file's device and inode, which are equal for two paths to the same file.
  std::pair<uint64_t, uint64_t> identity = {};
  /// When the file was last written (its mtime), in nanoseconds.
  uint64_t changed = 0;
  /// When the file's content or metadata last changed (its ctime), in nanoseconds. Unlike
  /// `changed`, no program can set it.
  uint64_t touched = 0;
};

/// The file system. Thread-safe. Failures are thrown as Errors that name the path.
class Disk {
 public:
  virtual ~Disk() = default;

  /// Describes what is at `path`, following symbolic links. Returns nothing if the path does not
  /// exist.
  virtual std::optional<FileInfo> info(const std::string& path) = 0;
  /// Returns the names in a folder, sorted.
  virtual std::vector<std::string> list(const std::string& folder) = 0;
  /// Returns the paths that match a shell pattern, sorted.
  virtual std::vector<std::string> glob(const std::string& pattern) = 0;
  virtual std::unique_ptr<Source> open(const std::string& path, uint64_t offset) = 0;

  virtual std::unique_ptr<Sink> create(const std::string& path) = 0;
  /// Opens a file for writing like `create`, but keeps its first `keep` bytes and writes after
  /// them.
  virtual std::unique_ptr<Sink> append(const std::string& path, uint64_t keep) = 0;
  /// Renames a file, replacing `to` in one atomic step that survives a power cut.
  virtual void rename(const std::string& from, const std::string& to) = 0;
  virtual void remove(const std::string& path) = 0;
  /// Makes a folder and its parents, unless they already exist.
  virtual void make_folder(const std::string& path) = 0;
  /// Makes the directory entries of the files that were created in `folder` survive a power cut.
  virtual void sync_folder(const std::string& folder) = 0;
  /// Locks `folder` for as long as the result lives. Returns null if someone else holds the lock.
  virtual std::shared_ptr<void> lock(const std::string& folder) = 0;
  /// Opens the KeyStore in `folder`, or creates it. The caller must lock the folder first.
  virtual std::unique_ptr<KeyStore> open_keys(const std::string& folder, KeyStore::Use use) = 0;
};

/// Reads all of a file that should be small, such as a graph or a job. Throws if it is larger than
/// `mebibytes`, since it is then probably a data file.
std::string read_small_file(Disk& disk, const std::string& path, size_t mebibytes = 64);

std::string join_path(const std::string& folder, std::string_view name);

}  // namespace troupe
