#include "runtime/storage/pinned_model.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/storage/partition_file.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {

PinnedModel::PinnedModel(Disk& disk, const std::string& folder, const std::string& copy)
    : disk_(disk) {
  if (folder.empty()) return;
  if (!copy.empty()) {
    original_ = join_path(folder, "");
    copy_ = join_path(copy, "");
    return;
  }
  // An attempt fails if a save ends between the reading of the manifest and the opening of its
  // files.
  constexpr int kMaxAttempts = 100;
  try {
    std::string tried;
    for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
      std::string manifest = read_manifest(disk, folder);
      if (manifest == tried) return;
      if (open_partitions(manifest, folder)) {
        manifest_path_ = absolute_path(join_path(folder, kManifest));
        manifest_ = std::move(manifest);
        return;
      }
      tried = std::move(manifest);
    }
  } catch (const Error& error) {
    spdlog::debug("the model is not pinned: {}", error.what());
  }
}

bool PinnedModel::open_partitions(const std::string& manifest, const std::string& folder) {
  const pb::SavedModel model = parse_manifest(manifest, folder);
  if (model.partitions_size() > kMaxPartitions) return false;
  try {
    for (const pb::SavedPartition& partition : model.partitions()) {
      const std::string path = join_path(folder, partition.file());
      files_[absolute_path(path)] = disk_.open(path, 0);
    }
    return true;
  } catch (const Error&) {
    files_.clear();
    return false;
  }
}

std::string PinnedModel::in_copy(const std::string& path) const {
  if (copy_.empty() || !(path + '/').starts_with(original_)) return path;
  return copy_ + path.substr(std::min(original_.size(), path.size()));
}

std::unique_ptr<Source> PinnedModel::open(const std::string& path, uint64_t offset) {
  if (!copy_.empty()) return disk_.open(in_copy(path), offset);
  if (offset == 0 && (path.ends_with(kManifest) || path.ends_with(kRowsExtension))) {
    const std::string absolute = absolute_path(path);
    const std::lock_guard lock(mutex_);
    if (absolute == manifest_path_) return std::make_unique<JoinedSource>(manifest_);
    if (auto file = files_.extract(absolute)) return std::move(file.mapped());
  }
  return disk_.open(path, offset);
}

void PinnedModel::rename(const std::string& from, const std::string& to) {
  if (to.ends_with(kManifest)) {
    const std::lock_guard lock(mutex_);
    if (absolute_path(to) == manifest_path_) {
      manifest_path_.clear();
      manifest_.clear();
      files_.clear();
    }
  }
  disk_.rename(from, to);
}

}  // namespace troupe
