#include "runtime/data/input/files.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/model_files.hpp"

namespace troupe {
namespace {

/// The limit on nested folders. In practice only a loop of symbolic links goes deeper.
constexpr int kMaxDepth = 32;

bool is_model(Disk& disk, const std::string& folder) {
  return disk.info(join_path(folder, kManifest)).has_value();
}

/// Whether `name` is one that a job gives to something in its state folder, and `folder` is such a
/// folder. Anything else in there may be the user's data.
bool is_training_state(Disk& disk, const std::string& folder, std::string_view name) {
  const bool is_own_name = name == "published" || name == "published.draft" ||
                           name.starts_with("published-dictionary-") ||
                           name.starts_with("histories-") || name == "trained.txt" ||
                           name == "trained.1.txt" || name == "spool";
  return is_own_name && disk.info(folder + "ledger/CURRENT");
}

void collect(Disk& disk, const std::string& path, int depth, std::vector<DataFile>& files) {
  const auto info = disk.info(path);
  if (!info) throw Error("{}: it is a broken symbolic link, or has just been removed", path);
  if (info->kind != FileInfo::Kind::kFolder) {
    files.push_back({path, *info});
    return;
  }
  // A folder with these two files is a RocksDB database, such as a cache, and holds no data files.
  if (disk.info(join_path(path, "CURRENT")) && disk.info(join_path(path, "IDENTITY"))) return;
  if (depth == kMaxDepth) throw Error("{}: folders nest more than {} deep", path, kMaxDepth);
  for (const std::string& name : disk.list(path)) {
    const std::string inner = join_path(path, name);
    if (is_data(name) && !belongs_to_model(disk, inner)) collect(disk, inner, depth + 1, files);
  }
}

}  // namespace

bool belongs_to_model(Disk& disk, const std::string& path) {
  const size_t name = path.rfind('/') + 1;
  if (is_training_state(disk, path.substr(0, name), path.substr(name))) return true;
  if (path.substr(name) != kHistoryFile && path.substr(name) != kReportFile)
    return is_model(disk, path);
  return disk.info(path.substr(0, name).append(kManifest)).has_value();
}

std::vector<DataFile> find_data_files(Disk& disk, const std::string& path) {
  std::vector<DataFile> files;
  if (disk.info(path)) {
    collect(disk, path, 0, files);
    if (files.empty()) {
      throw Error("{}: the folder holds no data files{}", path,
                  is_model(disk, path) ? ", only a saved model" : "");
    }
    return files;
  }
  for (const std::string& match : disk.glob(path)) {
    if (is_data(match) && !belongs_to_model(disk, match)) collect(disk, match, 0, files);
  }
  if (files.empty()) {
    const bool pattern = path.find_first_of("*?[{") != std::string::npos;
    throw Error("{}: {}", path, pattern ? "no data file matches" : "no such file or folder");
  }
  return files;
}

}  // namespace troupe
