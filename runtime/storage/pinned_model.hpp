#pragma once

#include <map>
#include <mutex>

#include "runtime/host/host.hpp"

namespace troupe {

/// A view of a disk in which one folder keeps the saved model that it had when the view was made,
/// even if another job replaces that model. It relies on an open file outliving its name, so each
/// partition's file can be read only once. Everything else is passed on to the disk. Thread-safe.
class PinnedModel final : public Disk {
 public:
  /// A model with more partitions is not pinned, because it would use up the process's descriptors.
  static constexpr int kMaxPartitions = 512;

  /// If the folder has no readable model, nothing is pinned, and reading it fails as it would have.
  /// `folder` may be empty.
  ///
  /// If a `copy` is given, that folder is read in place of `folder`, which may then be a URL. The
  /// copy must not change, and its files can be read any number of times.
  PinnedModel(Disk& disk, const std::string& folder, const std::string& copy = "");

  /// Returns `host` with this view as its disk.
  Host in(const Host& host) { return {*this, host.shell, host.clock, host.budget}; }

  std::unique_ptr<Source> open(const std::string& path, uint64_t offset) override;
  /// A model that is saved through this view takes the pinned one's place.
  void rename(const std::string& from, const std::string& to) override;

  std::optional<FileInfo> info(const std::string& path) override {
    return disk_.info(in_copy(path));
  }
  std::vector<std::string> list(const std::string& folder) override {
    return disk_.list(in_copy(folder));
  }
  std::vector<std::string> glob(const std::string& pattern) override { return disk_.glob(pattern); }
  std::unique_ptr<Sink> create(const std::string& path) override { return disk_.create(path); }
  std::unique_ptr<Sink> append(const std::string& path, uint64_t keep) override {
    return disk_.append(path, keep);
  }
  void remove(const std::string& path) override { disk_.remove(path); }
  void make_folder(const std::string& path) override { disk_.make_folder(path); }
  void sync_folder(const std::string& folder) override { disk_.sync_folder(folder); }
  std::shared_ptr<void> lock(const std::string& folder) override { return disk_.lock(folder); }
  std::unique_ptr<KeyStore> open_keys(const std::string& folder, KeyStore::Use use) override {
    return disk_.open_keys(folder, use);
  }

 private:
  /// Opens every file that `manifest` names. Returns false, and keeps none, if one cannot be
  /// opened.
  bool open_partitions(const std::string& manifest, const std::string& folder);
  /// Returns the path from which `path` is read.
  std::string in_copy(const std::string& path) const;

  Disk& disk_;
  /// The folder that has a copy, and that copy. Each ends with a slash, or both are empty.
  std::string original_;
  std::string copy_;
  std::mutex mutex_;
  /// The absolute path of the pinned `__model__`, and its bytes. Both are empty if none is pinned.
  std::string manifest_path_;
  std::string manifest_;
  /// The partitions' files that have not been handed out yet, by absolute path.
  std::map<std::string, std::unique_ptr<Source>> files_;
};

}  // namespace troupe
