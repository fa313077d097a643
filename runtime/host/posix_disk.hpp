#pragma once

#include "runtime/host/disk.hpp"

namespace troupe {

/// The real file system. Opening "-" gives standard input.
class PosixDisk final : public Disk {
 public:
  std::optional<FileInfo> info(const std::string& path) override;
  std::vector<std::string> list(const std::string& folder) override;
  std::vector<std::string> glob(const std::string& pattern) override;
  std::unique_ptr<Source> open(const std::string& path, uint64_t offset) override;
  std::unique_ptr<Sink> create(const std::string& path) override;
  std::unique_ptr<Sink> append(const std::string& path, uint64_t keep) override;
  void rename(const std::string& from, const std::string& to) override;
  void remove(const std::string& path) override;
  void make_folder(const std::string& path) override;
  void sync_folder(const std::string& folder) override;
  std::shared_ptr<void> lock(const std::string& folder) override;
  std::unique_ptr<KeyStore> open_keys(const std::string& folder, KeyStore::Use use) override;
};

}  // namespace troupe
