#include "runtime/host/cgroup.hpp"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "runtime/base/parse_numbers.hpp"

namespace troupe {
namespace {

using Fields = std::vector<std::string>;

/// Version 1 writes "no limit" as a number just below 2^63.
constexpr uint64_t kNoMemoryLimit = uint64_t{1} << 62;

Fields lines_in(const std::string& path) {
  std::ifstream file(path);
  Fields lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

/// Returns the word with this index in a file, or "" if there is none.
std::string word_in(const std::string& path, int index = 0) {
  std::ifstream file(path);
  std::string word;
  for (int i = 0; i <= index; ++i) {
    if (!(file >> word)) return "";
  }
  return word;
}

/// Whether a mount is the hierarchy with these controllers. Version 2 names no controllers.
bool is_hierarchy_of(const Fields& mount, const std::string& controllers) {
  // The last three fields are the file system's type, its source and its options.
  const std::string& type = mount[mount.size() - 3];
  if (controllers.empty()) return type == "cgroup2";
  const Fields options = absl::StrSplit(mount.back(), ',');
  return type == "cgroup" &&
         std::ranges::count(options, controllers.substr(0, controllers.find(','))) > 0;
}

/// Returns the folders of this process's cgroups, and of all the visible ones above them.
Fields cgroup_folders(const std::string& root) {
  const Fields mounts = lines_in(root + "/proc/self/mountinfo");
  Fields folders;
  for (const std::string& membership : lines_in(root + "/proc/self/cgroup")) {
    const Fields group = absl::StrSplit(membership, absl::MaxSplits(':', 2));
    if (group.size() != 3) continue;
    for (const std::string& line : mounts) {
      const Fields mount = absl::StrSplit(line, ' ');
      if (mount.size() < 10 || !is_hierarchy_of(mount, group[1])) continue;
      // A container's mount shows only the part of the hierarchy below its own cgroup.
      const std::string top = mount[3] == "/" ? "" : mount[3];
      if (!(group[2] + '/').starts_with(top + '/')) continue;
      std::string below = group[2].substr(top.size());
      for (; below.size() > 1; below.erase(below.rfind('/')))
        folders.push_back(root + mount[4] + below);
      folders.push_back(root + mount[4]);
    }
  }
  return folders;
}

std::optional<uint64_t> cores_of_quota(const std::string& quota, const std::string& period) {
  const uint64_t allowed = parse_id(quota).value_or(0);
  const uint64_t each = parse_id(period).value_or(0);
  if (allowed == 0 || each == 0) return std::nullopt;
  return (allowed - 1) / each + 1;
}

/// Counts the cores of a list such as "0-3,8".
std::optional<uint64_t> cores_of_list(const std::string& list) {
  uint64_t cores = 0;
  for (const std::string& range : Fields(absl::StrSplit(list, ','))) {
    const Fields ends = absl::StrSplit(range, '-');
    const auto first = parse_id(ends.front());
    const auto last = parse_id(ends.back());
    if (!first || !last || *last < *first) return std::nullopt;
    cores += *last - *first + 1;
  }
  return cores;
}

}  // namespace

CgroupLimits cgroup_limits(const std::string& root) {
  uint64_t cores = UINT32_MAX;
  uint64_t bytes = kNoMemoryLimit;
  for (const std::string& folder : cgroup_folders(root)) {
    const auto word = [&](const char* file, int index = 0) {
      return word_in(folder + '/' + file, index);
    };
    for (const auto& found : {cores_of_quota(word("cpu.max"), word("cpu.max", 1)),
                              cores_of_quota(word("cpu.cfs_quota_us"), word("cpu.cfs_period_us")),
                              cores_of_list(word("cpuset.cpus.effective")),
                              cores_of_list(word("cpuset.effective_cpus"))}) {
      cores = std::min(cores, found.value_or(cores));
    }
    for (const char* file : {"memory.max", "memory.limit_in_bytes"})
      bytes = std::min(bytes, parse_id(word(file)).value_or(bytes));
  }
  CgroupLimits limits;
  if (cores < UINT32_MAX) limits.cores = static_cast<uint32_t>(cores);
  if (bytes < kNoMemoryLimit) limits.memory_bytes = bytes;
  return limits;
}

}  // namespace troupe
