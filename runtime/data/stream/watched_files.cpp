#include "runtime/data/stream/watched_files.hpp"

#include <filesystem>

#include "runtime/base/error.hpp"
#include "runtime/base/model_files.hpp"
#include "runtime/data/input/files.hpp"
#include "runtime/data/input/remote_files.hpp"

namespace troupe {
namespace {

constexpr int kMaxWatchedDepth = 32;
constexpr uint32_t kRemoteListingSeconds = 10;

bool has_final_name(std::string_view path) {
  constexpr std::array kUnfinished{".tmp", ".part", ".partial", ".crdownload"};
  return is_data(path) &&
         std::ranges::none_of(kUnfinished, [&](const char* end) { return path.ends_with(end); });
}

/// Returns the absolute path of `folder` with a slash at its end, so that the results for the paths
/// in a folder start with the result for that folder.
std::string as_folder_prefix(const std::string& folder) {
  return (std::filesystem::absolute(folder.empty() ? "." : folder) / "").lexically_normal();
}

WatchedFile as_watched(const std::string& path, const FileInfo& info) {
  WatchedFile file{{}, info.touched};
  file.whole.set_path(path);
  file.whole.set_file_bytes(info.bytes);
  file.whole.set_stamp(info.changed);
  return file;
}

/// Lists one local folder or glob, whose files may come and go meanwhile.
class LocalWalk {
 public:
  LocalWalk(Disk& disk, WatchedFiles& files) : disk_(disk), files_(files) {}

  void add_root(const std::string& path, const std::string& output, const std::string& state) {
    const size_t wildcard = disk_.info(path) ? path.npos : path.find_first_of("*?[{");
    const bool is_glob = wildcard != path.npos;
    const std::string base = is_glob ? path.substr(0, path.rfind('/', wildcard) + 1) : path;
    for (const std::string& own : {output, state}) {
      // A spool is inside the state folder, and is read all the same.
      if (!own.empty() && !as_folder_prefix(base).starts_with(as_folder_prefix(own)))
        own_folders_.push_back(as_folder_prefix(own));
    }
    if (!is_glob && !state.empty() && as_folder_prefix(path) == as_folder_prefix(state))
      throw Error("{}: the watched folder is also the state folder\n  choose another --state",
                  path);
    const size_t before = files_.size();
    if (!is_glob) add(path, 0);
    for (const std::string& match : is_glob ? disk_.glob(path) : std::vector<std::string>()) {
      if (has_final_name(match) && !is_own(match) && !belongs_to_model(disk_, match)) add(match, 1);
    }
    // A folder that is gone, as when it is not mounted, must not look as if it had been emptied.
    if (files_.size() == before && !base.empty() && !disk_.info(base))
      throw Error("{}: no such folder\n  make the folder, or correct --train", base);
  }

 private:
  bool is_own(const std::string& path) const {
    return std::ranges::any_of(own_folders_, [&](const std::string& own) {
      return as_folder_prefix(path).starts_with(own);
    });
  }

  std::vector<std::string> names_in(const std::string& folder) {
    try {
      return disk_.list(folder);
    } catch (const std::exception&) {
      if (disk_.info(folder)) throw;
      return {};
    }
  }

  void add(const std::string& path, int depth) {
    const auto info = disk_.info(path);
    if (info && info->kind == FileInfo::Kind::kFile) files_.emplace(path, as_watched(path, *info));
    if (!info || info->kind != FileInfo::Kind::kFolder || is_own(path)) return;
    if (depth == kMaxWatchedDepth)
      throw Error("{}: folders nest more than {} deep", path, kMaxWatchedDepth);
    const std::vector<std::string> names = names_in(path);
    const auto has = [&](std::string_view name) {
      return std::binary_search(names.begin(), names.end(), name);
    };
    const bool is_model = has(kManifest);
    const bool is_database = has("CURRENT") && has("IDENTITY");
    if (is_database || (is_model && depth > 0)) return;
    for (const std::string& name : names) {
      if (has_final_name(name) && !(is_model && (name == kHistoryFile || name == kReportFile)))
        add(join_path(path, name), depth + 1);
    }
  }

  Disk& disk_;
  WatchedFiles& files_;
  std::vector<std::string> own_folders_;
};

}  // namespace

std::optional<WatchedFile> watched_file(Disk& disk, const std::string& path) {
  const auto info = disk.info(path);
  if (!info || info->kind != FileInfo::Kind::kFile) return std::nullopt;
  return as_watched(path, *info);
}

WatchedFiles list_watched_files(const Host& host, const pb::Job& job, const std::string& state) {
  WatchedFiles files;
  for (const std::string& path : job.train()) {
    if (!job.input().has_storage() || host.disk.info(path)) {
      LocalWalk(host.disk, files).add_root(path, job.output(), state);
      continue;
    }
    pb::Input impatient;
    *impatient.mutable_storage() = job.input().storage();
    impatient.set_pipe_timeout_seconds(kRemoteListingSeconds);
    for (auto& [name, file] : list_remote_if_any(host, impatient, path)) {
      if (has_final_name(name)) files.emplace(name, WatchedFile{std::move(file)});
    }
  }
  return files;
}

}  // namespace troupe
