#include <atomic>
#include <filesystem>

#include "apps/cli/flags/command.hpp"
#include "apps/cli/terminal/json.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "runtime/base/error.hpp"
#include "runtime/data/input/remote_files.hpp"
#include "runtime/host/interruption.hpp"

namespace troupe::cli {
namespace {

struct Download {
  pb::Task file;
  std::string target;
};

/// Returns the path of the remote `file` relative to the folder that was listed for `path`. Throws
/// if it would lead out of the output folder.
std::string local_name(const std::string& file, const std::string& path) {
  // Braces count as a wildcard, unless they are part of the file's name.
  const size_t brace = file.starts_with(listed_folder(path)) ? path.npos : path.find('{');
  const std::string folder = listed_folder(brace == path.npos ? path : path.substr(0, brace) + '*');
  const bool is_below = file.size() > folder.size() && file.starts_with(folder);
  const std::string name =
      is_below ? file.substr(folder.size()) : file.substr(file.find_last_of("/:") + 1);
  const auto relative = std::filesystem::path(name).relative_path().lexically_normal();
  if (relative.empty() || *relative.begin() == "..")
    throw Error("{}: its name leads out of --output", file);
  return relative;
}

/// Lists the remote files, and returns those that this worker's --rank should copy.
std::vector<Download> own_downloads(const Arguments& arguments, const Host& host,
                                    const pb::Input& input) {
  const uint32_t workers = arguments.count("--workers", 1, 1, UINT32_MAX);
  const uint32_t rank = arguments.count("--rank", 0, 0, workers - 1);
  std::map<std::string, pb::Task> by_target;
  for (const std::string& path : arguments.all("--data")) {
    for (const pb::Task& file : list_remote(host, input, path)) {
      const std::string target =
          join_path(arguments.text("--output"), local_name(file.path(), path));
      if (by_target.try_emplace(target, file).first->second.path() == file.path()) continue;
      throw Error("{} and {} would both be {}\n  download them to two folders",
                  by_target[target].path(), file.path(), target);
    }
  }
  std::vector<Download> own;
  const uint64_t most = arguments.number("--max-files", UINT64_MAX);
  for (uint64_t i = 0; const auto& [target, file] : by_target) {
    if (i < most && i % workers == rank) own.push_back({file, target});
    ++i;
  }
  return own;
}

void download(const Arguments& arguments, const Host& host) {
  pb::Input input = arguments.job().input();
  const std::vector<std::string> paths = arguments.all("--data");
  choose_storage(host.disk, Paths(paths.begin(), paths.end()), input);
  if (!input.has_storage()) throw UsageError("pass --storage with one of {}", storage_names());
  complete_storage(*input.mutable_storage());
  const std::vector<Download> downloads = own_downloads(arguments, host, input);
  std::atomic<uint64_t> bytes = 0;
  catch_signals();
  run_side_by_side(downloads.size(), arguments.count("--threads", 12, 1, 1024), [&](size_t i) {
    bytes += fetch_remote(host, input, downloads[i].file, downloads[i].target);
  });
  check_signals();

  std::vector<std::string> files;
  for (const Download& each : downloads) {
    files.push_back(each.target);
    if (!arguments.has("--json")) print(each.target + '\n');
  }
  if (arguments.has("--json")) print_json({{"files", files}, {"bytes", bytes.load()}});
}

}  // namespace

Command download_command() {
  return {"download", "Copy remote files, or one worker's part of them, and print their paths",
          "troupe download --storage hadoop --data /clicks/day1 --output day1 --rank 0 --workers 4",
          with_storage_flags({
              {"--data", "PATH...", "The remote files, folders or globs to copy", "", true},
              local_path({"--output", "DIR",
                          "Copy the files to this folder, keeping their sub-folders", "", true}),
              {"--rank", "I",
               "This worker's number (default: 0). With --workers N, it copies\n"
               "the files I, I + N, I + 2N, ... in sorted order"},
              {"--workers", "N", "How many workers divide the files among them (default: 1)"},
              {"--max-files", "N", "Copy only the first N files, counted over all workers"},
              {"--threads", "N", "How many files to copy at a time (default: 12)"},
              json_flag(),
          }),
          download};
}

}  // namespace troupe::cli
