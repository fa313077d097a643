#include "runtime/data/cache/task_key.hpp"

#include <absl/strings/str_split.h>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/data/formats/packed_record.hpp"
#include "runtime/host/environment.hpp"
#include "runtime/host/machine.hpp"

namespace troupe {
namespace {

/// Files up to this size are identified by a hash of their content, and larger ones by their size,
/// timestamps and inode.
constexpr uint64_t kMaxHashedBytes = uint64_t{1} << 20;

std::string stamp_of(const FileInfo& file) {
  return fmt::format("{} {} {} {}", file.bytes, file.changed, file.touched, file.identity.second);
}

/// Returns text that identifies the content of the file at `path`, or "" if there is no regular
/// file.
std::string content_of(Disk& disk, const std::string& path) {
  try {
    const auto file = path.starts_with("/dev/") ? std::nullopt : disk.info(path);
    if (!file || file->kind != FileInfo::Kind::kFile) return "";
    if (file->bytes > kMaxHashedBytes) return stamp_of(*file);
    return std::to_string(stable_hash(read_small_file(disk, path)));
  } catch (const Error&) {
    // A word of a command may not be a valid path. For example, it may be too long.
    return "";
  }
}

/// Expands a leading ~/ and environment variables in `word`, roughly as a shell would.
std::string expanded(std::string word) {
  if (word.starts_with("~/")) word.replace(0, 1, "$HOME");
  std::erase_if(word, [](char c) { return c == '{' || c == '}' || c == '\\'; });
  for (size_t at = word.find('$'); at < word.size(); at = word.find('$', at)) {
    size_t end = at + 1;
    while (end < word.size() &&
           (std::isalnum(static_cast<unsigned char>(word[end])) != 0 || word[end] == '_'))
      ++end;
    const std::string value = environment_variable(word.substr(at + 1, end - at - 1));
    word.replace(at, end - at, value);
    at += value.size();
  }
  return word;
}

/// Returns text that changes when a file or variable that `command` names changes. Each word, and
/// each quoted string, is tried as a path, as a program and as a Python module. Files that the
/// command evidently writes to are left out.
std::string what_it_names(Disk& disk, const std::string& command) {
  std::vector<std::string> words = absl::StrSplit(command, absl::ByAnyChar("'\""));
  std::string spaced;
  for (const char c : command) spaced += c == '>' ? std::string(" > ") : std::string(1, c);
  bool written = false;
  for (const absl::string_view word :
       absl::StrSplit(spaced, absl::ByAnyChar(" \t\n;|&()<='\"`,"), absl::SkipEmpty())) {
    if (!written) words.emplace_back(word);
    written = word == ">" || word == "tee" || word == "touch" || (written && word[0] == '-');
  }
  std::string found;
  for (const std::string& word : words) {
    const std::string name = expanded(word);
    std::string module = name;
    std::ranges::replace(module, '.', '/');
    found +=
        fmt::format("{}\n{}\n{}\n", name, content_of(disk, name), content_of(disk, module + ".py"));
    for (const absl::string_view folder : absl::StrSplit(environment_variable("PATH"), ':')) {
      const std::string program = content_of(disk, join_path(std::string(folder), name));
      found += program;
      if (!program.empty()) break;
    }
  }
  return found;
}

}  // namespace

std::optional<std::string> cache_key(Disk& disk, const pb::Input& input, const pb::Task& task) {
  const auto file = task.remote() ? std::nullopt : disk.info(task.path());
  if (task.remote() ? !task.has_stamp() : !file) return std::nullopt;
  if (std::ranges::count(schema_of(input).float_slots, 0U, &FloatSlot::width) > 0)
    return std::nullopt;
  const std::string source =
      file ? fmt::format("{}\n{}", absolute_path(task.path()), stamp_of(*file))
           : fmt::format("{}\n{}", task.stamp(), input.storage().read_command());
  const std::string all =
      fmt::format("{}\n{}\n{} {} {}\n{}\n{}\n{}", packed_version_for(input), source, task.begin(),
                  task.end(), task.file_bytes(), describe_records(input), input.pipe(),
                  input.pipe().empty() ? "" : what_it_names(disk, input.pipe()));
  return fmt::format("{:016x}{:016x}", stable_hash(all, 1), stable_hash(all, 2));
}

}  // namespace troupe
