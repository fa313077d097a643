#include "runtime/data/input/remote_files.hpp"

#include <absl/strings/str_split.h>
#include <fnmatch.h>
#include <spdlog/spdlog.h>

#include <map>
#include <thread>

#include "runtime/base/checksum.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/base/registry.hpp"
#include "runtime/base/tokens.hpp"
#include "runtime/data/input/files.hpp"

namespace troupe {
namespace {

constexpr int kRemoteAttempts = 4;
constexpr size_t kMaxListingBytes = size_t{1} << 30;

struct StorageClient {
  std::string_view name, list, read;
};

constexpr StorageClient kRclone{"rclone", R"sh(
list() { rclone lsf -R --files-only --separator $'\t' --format "$1" -- "$TROUPE_FILE"; }
about=$(rclone lsjson --stat -- "$TROUPE_FILE") || exit
if [[ $about == *'"IsDir": true'* ]]; then
  [[ $TROUPE_FILE == *[:/] ]] || TROUPE_FILE+=/
  list stp | awk -F '\t' '{ print $1 "\t" $2 "\t" ENVIRON["TROUPE_FILE"] $3 }'
else
  list st | awk '{ print $0 "\t" ENVIRON["TROUPE_FILE"] }'
fi)sh",
                                R"(rclone cat -- "$TROUPE_FILE")"};

constexpr StorageClient kHadoop{"hadoop", R"sh(
hadoop fs -ls -R "$TROUPE_FILE" | awk '/^-/ {
  path = $0; for (i = 0; i < 7; ++i) sub(/^[^ ]+ +/, "", path)
  print $5 "\t" $6 " " $7 "\t" path }')sh",
                                R"(hadoop fs -cat "$TROUPE_FILE")"};

constexpr StorageClient kS3{"s3", R"sh(
aws s3 ls --recursive "$TROUPE_FILE" | awk '{
  key = $0; for (i = 0; i < 2; ++i) sub(/^[^ ]+ +/, "", key); sub(/^[0-9]+ /, "", key)
  wanted = ENVIRON["TROUPE_FILE"]; sub(/\/$/, "", wanted); split(wanted, parts, "/")
  path = "s3://" parts[3] "/" key
  if (index(path "/", wanted "/") == 1) print $3 "\t" $1 " " $2 "\t" path }')sh",
                            R"(aws s3 cp "$TROUPE_FILE" -)"};

constexpr std::array kStorageClients{&kRclone, &kHadoop, &kS3};

/// Calls `attempt` until it succeeds, and returns its result. Rethrows the last Error once
/// `failures` reaches kRemoteAttempts, or a stop is requested.
template <class Attempt>
auto with_retries(int& failures, const std::stop_token& stop, Attempt attempt) {
  while (true) {
    try {
      return attempt();
    } catch (const Error& error) {
      if (++failures >= kRemoteAttempts || stop.stop_requested()) throw;
      spdlog::warn("trying again: {}", in_one_line(error.what()));
      std::this_thread::sleep_for(std::chrono::milliseconds(50) * (1 << failures));
    }
  }
}

std::unique_ptr<Source> output_of(Shell& shell, const PipeCommand& command) {
  return shell.pipe(command, std::make_unique<JoinedSource>(""));
}

class RemoteFile final : public Source {
 public:
  RemoteFile(Shell& shell, PipeCommand command, pb::Task file)
      : shell_(shell), command_(std::move(command)), file_(std::move(file)) {}

  size_t read(std::span<char> buffer) override {
    const size_t count = with_retries(failures_, command_.stop, [&] {
      auto output = output_ ? std::move(output_) : begin(buffer);
      const size_t got = output->read(buffer);
      const bool as_listed =
          got == 0 ? position_ == file_.file_bytes() : position_ + got <= file_.file_bytes();
      if (file_.has_file_bytes() && !as_listed) {
        throw Error("{}: it was listed with {} bytes, and the read command gave {}", file_.path(),
                    file_.file_bytes(), got == 0 ? std::to_string(position_) : "more");
      }
      output_ = std::move(output);
      return got;
    });
    position_ += count;
    given_.add({buffer.data(), count});
    return count;
  }

 private:
  /// Starts the read command, and skips the bytes that have already been returned. Throws if those
  /// bytes are different this time.
  std::unique_ptr<Source> begin(std::span<char> scratch) {
    auto output = output_of(shell_, command_);
    Checksum again;
    for (uint64_t left = position_, count = 1; left > 0 && count > 0; left -= count) {
      count = output->read(scratch.first(std::min(left, scratch.size())));
      again.add({scratch.data(), count});
    }
    if (again.value() == given_.value()) return output;
    throw Error("{}: the read command was run again, and gave different content this time",
                file_.path());
  }

  Shell& shell_;
  PipeCommand command_;
  pb::Task file_;
  std::unique_ptr<Source> output_;
  uint64_t position_ = 0;
  Checksum given_;
  int failures_ = 0;
};

/// Whether a listed `file` matches the user's `path`, and counts as data.
bool is_wanted(const std::string& file, const std::string& path) {
  const std::string folder = listed_folder(path);
  if (folder != path &&
      ::fnmatch(path.c_str(), file.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) != 0) {
    return false;
  }
  if (file.ends_with('/')) return false;
  if (!file.starts_with(folder)) return is_data(file);
  const std::vector<std::string> below = absl::StrSplit(file.substr(folder.size()), '/');
  return std::ranges::all_of(below, is_data);
}

/// Removes from `files` what belongs to the saved model in `folder`, which ends with a slash. That
/// is only the history if `path` names the folder itself, or picks files within it.
void leave_out_model(const std::string& folder, const std::string& path,
                     std::map<std::string, pb::Task>& files) {
  const std::string name = folder.substr(0, folder.size() - 1);
  const bool is_found =
      listed_folder(path) == path
          ? name.size() > path.size()
          : ::fnmatch(path.c_str(), name.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0;
  files.erase(folder + std::string(kModelHistory));
  auto file = files.lower_bound(folder);
  while (is_found && file != files.end() && file->first.starts_with(folder))
    file = files.erase(file);
}

}  // namespace

std::string storage_names() { return names_in(kStorageClients); }

void complete_storage(pb::Storage& storage) {
  if (storage.has_name()) {
    const StorageClient& client = find_by_name(kStorageClients, storage.name(), "storage");
    if (!storage.has_list_command()) storage.set_list_command(std::string(trim(client.list)));
    if (!storage.has_read_command()) storage.set_read_command(std::string(client.read));
  }
  if (storage.list_command().empty() || storage.read_command().empty()) {
    throw UsageError(
        "remote storage needs both --list-command and --read-command\n  pass both, or name a "
        "built-in pair with --storage");
  }
}

std::string listed_folder(const std::string& path) {
  const size_t glob = path.find_first_of("*?[");
  return glob == std::string::npos ? path : path.substr(0, path.find_last_of("/:", glob) + 1);
}

Tasks parse_listing(std::string_view listing, const std::string& path) {
  std::map<std::string, pb::Task> files;
  std::vector<std::string> models;
  for (const absl::string_view raw :
       absl::StrSplit(std::string(listing), absl::ByAnyChar("\r\n"), absl::SkipWhitespace())) {
    const std::string line(raw);
    const std::vector<std::string> cells = absl::StrSplit(line, absl::MaxSplits('\t', 2));
    pb::Task file;
    file.set_path(cells.back());
    file.set_remote(true);
    if (cells.size() > 1) {
      const auto bytes = parse_id(cells[0]);
      if (!bytes || cells.size() == 2) {
        throw Error(
            "{}: the list command printed {}\n  each line must be PATH, or SIZE, TIME and "
            "PATH with tabs between",
            path, quote(line));
      }
      file.set_file_bytes(*bytes);
      file.set_stamp(stable_hash(line));
    }
    const size_t name = file.path().find_last_of("/:") + 1;
    if (name > 0 && file.path().substr(name) == kModelMark)
      models.push_back(file.path().substr(0, name));
    if (is_wanted(file.path(), path)) files[cells.back()] = std::move(file);
  }
  for (const std::string& folder : models) leave_out_model(folder, path, files);
  if (files.empty()) throw Error("{}: the list command finds no data file there", path);
  Tasks tasks;
  for (auto& [name, file] : files) tasks.Add(std::move(file));
  return tasks;
}

Tasks list_remote(const Host& host, const pb::Input& input, const std::string& path) {
  const PipeCommand command{input.storage().list_command(),
                            listed_folder(path),
                            Seconds(input.pipe_timeout_seconds()),
                            {},
                            "list"};
  int failures = 0;
  const std::string listing = with_retries(
      failures, {}, [&] { return output_of(host.shell, command)->read_up_to(kMaxListingBytes); });
  if (listing.size() == kMaxListingBytes)
    throw Error("{}: the list command printed more than 1 GiB", path);
  return parse_listing(listing, path);
}

std::unique_ptr<Source> open_remote(const Host& host, const pb::Input& input, const pb::Task& file,
                                    const std::stop_token& stop) {
  return std::make_unique<RemoteFile>(
      host.shell,
      PipeCommand{input.storage().read_command(), file.path(),
                  Seconds(input.pipe_timeout_seconds()), stop, "read"},
      file);
}

}  // namespace troupe
