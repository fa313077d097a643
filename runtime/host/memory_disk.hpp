#pragma once

#include <map>

#include "runtime/host/disk.hpp"

namespace troupe {

/// A Disk that keeps its files in memory, for simulations and tests. A folder exists as long as
/// there is a file in it. Not thread-safe.
class MemoryDisk final : public Disk {
 public:
  std::map<std::string, std::string> files;
  /// One read returns at most this many bytes.
  size_t read_size = SIZE_MAX;
  /// The number of changes that will still succeed. Every change after those fails, and a write
  /// that fails leaves half of its bytes in the file.
  size_t changes_left = SIZE_MAX;

  std::optional<FileInfo> info(const std::string& path) override;
  std::vector<std::string> list(const std::string& folder) override;
  std::vector<std::string> glob(const std::string& pattern) override;
  std::unique_ptr<Source> open(const std::string& path, uint64_t offset) override;
  std::unique_ptr<Sink> create(const std::string& path) override { return append(path, 0); }
  std::unique_ptr<Sink> append(const std::string& path, uint64_t keep) override;
  void rename(const std::string& from, const std::string& to) override;
  void remove(const std::string& path) override;
  void make_folder(const std::string& /*path*/) override {}
  void sync_folder(const std::string& /*folder*/) override { count_change(); }
  std::shared_ptr<void> lock(const std::string& folder) override;
  std::unique_ptr<KeyStore> open_keys(const std::string& folder, KeyStore::Use use) override;

  /// Uses up one of `changes_left`, or throws if there is none.
  void count_change();

 private:
  std::map<std::string, std::weak_ptr<void>> locks_;
  std::map<std::string, KeyStore::Entries> stores_;
};

}  // namespace troupe
