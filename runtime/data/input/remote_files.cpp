#include "runtime/data/input/remote_files.hpp"

#include <absl/strings/str_split.h>
#include <fnmatch.h>
#include <spdlog/spdlog.h>

#include <filesystem>
#include <thread>

#include "runtime/base/checksum.hpp"
#include "runtime/base/model_files.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/base/tokens.hpp"
#include "runtime/data/input/braces.hpp"
#include "runtime/data/input/files.hpp"
#include "runtime/data/input/retry_schedule.hpp"
#include "runtime/data/input/urls.hpp"
#include "runtime/host/interruption.hpp"

namespace troupe {
namespace {

constexpr size_t kMaxListingBytes = size_t{1} << 30;

/// When this thread last gave up on an outage, unless a command has worked since. Before a job
/// starts, it lists and samples its files several times, and only the last failure ends it. So an
/// outage is waited out once, and not again for each of those commands.
thread_local std::optional<Time> gave_up_on_store;

/// Shortens a failure to one line. The first line of a command's failure may be only the start of
/// a long script, so the client's own last line is added to it.
std::string reason_to_retry(const Error& error) {
  const std::string line = in_one_line(error.what());
  const auto* failure = dynamic_cast<const CommandFailure*>(&error);
  const std::string last =
      failure != nullptr ? failure->errors.substr(failure->errors.rfind('\n') + 1) : "";
  return line.ends_with(last) ? line : fmt::format("{} ...: {}", line, last);
}

/// Logs the `error` that is being handled, and waits until the next attempt is due. Rethrows it if
/// there is to be none. Only what may be an outage is tried for as long as `limit`.
void await_next_attempt(const Error& error, RetrySchedule& schedule, const Clock& clock,
                        Seconds limit, const std::stop_token& stop) {
  InterruptionCheck::poll();
  const auto* failure = dynamic_cast<const CommandFailure*>(&error);
  const bool is_outage = failure != nullptr && fault_of(*failure) == StorageFault::kOutage;
  const Time now = clock.now();
  const bool is_known = gave_up_on_store && now - *gave_up_on_store < std::chrono::minutes(2);
  const auto pause = schedule.pause_after_failure(now, is_outage && !is_known ? limit : Seconds(0));
  if (is_outage && (is_known || !pause)) gave_up_on_store = now;
  if (!pause || stop.stop_requested()) throw;
  spdlog::warn("trying again in {:.1f} s: {}", pause->count(), reason_to_retry(error));
  for (Seconds left = *pause; left > Seconds(0); left -= kTimeBetweenChecks) {
    std::this_thread::sleep_for(std::min<Seconds>(left, kTimeBetweenChecks));
    InterruptionCheck::poll();
    if (stop.stop_requested()) throw;
  }
}

/// Runs `script` on the path of `like`, with its timeout.
std::unique_ptr<Source> output_of(Shell& shell, PipeCommand like, std::string_view script) {
  like.command = script;
  return shell.pipe(std::move(like), std::make_unique<JoinedSource>(""));
}

/// Whether a listing of the path of `command` has failed because the path does not exist. `client`
/// is null for a user's own command.
bool is_not_found(Shell& shell, const PipeCommand& command, const StorageClient* client,
                  const CommandFailure& failure) {
  const StorageFault fault = fault_of(failure);
  if (fault != StorageFault::kOutage || client == nullptr) return fault == StorageFault::kNotFound;
  try {
    output_of(shell, command,
              fmt::format("TROUPE_STATUS={}; {}", failure.status, trim(client->is_missing)))
        ->read_up_to(kMaxListingBytes);
    return true;
  } catch (const CommandFailure&) {
    return false;
  }
}

/// `errors` is what the client wrote to stderr. Its last line is passed on.
Error not_found(const std::string& path, const std::string& errors) {
  return Error("{}: not found{}{}", path, errors.empty() ? "" : "\n  ",
               errors.substr(errors.rfind('\n') + 1));
}

class RemoteFile final : public Source {
 public:
  RemoteFile(const Host& host, PipeCommand command, pb::Task file)
      : shell_(host.shell),
        clock_(host.clock),
        command_(std::move(command)),
        file_(std::move(file)) {}

  size_t read(std::span<char> buffer) override {
    while (true) {
      try {
        const size_t count = read_once(buffer);
        position_ += count;
        given_.add({buffer.data(), count});
        schedule_.note_progress();
        gave_up_on_store.reset();
        return count;
      } catch (const Error& error) {
        await_next_attempt(error, schedule_, clock_, command_.timeout, command_.stop);
      }
    }
  }

 private:
  size_t read_once(std::span<char> buffer) {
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
  }

  /// Starts a command that prints the rest of the file. Throws if the file has gone, or if the
  /// bytes that have already been returned are different now.
  std::unique_ptr<Source> begin(std::span<char> scratch) {
    const StorageClient* client = client_of_command(command_.command);
    if (client != nullptr && schedule_.failures() > 0 && is_as_listed(*client) &&
        can_start_in_the_middle(*client)) {
      // One byte is read again, because S3 refuses a range that starts at the end of a file.
      auto rest =
          output_of(shell_, command_,
                    fmt::format("TROUPE_OFFSET={}; {}", position_ - 1, trim(client->read_from)));
      rest->read(scratch.first(1));
      return rest;
    }
    auto output = output_of(shell_, command_, command_.command);
    Checksum again;
    for (uint64_t left = position_, count = 1; left > 0 && count > 0; left -= count) {
      count = output->read(scratch.first(std::min(left, scratch.size())));
      again.add({scratch.data(), count});
    }
    if (again.value() == given_.value()) return output;
    throw Error("{}: the read command was run again, and gave different content this time",
                file_.path());
  }

  bool can_start_in_the_middle(const StorageClient& client) const {
    // aws would take a key such as file://x for the name of a local file that holds the key.
    const std::string& path = file_.path();
    return position_ > 0 && !client.read_from.empty() && path.find("://") == path.rfind("://");
  }

  /// Whether the file still has the size and the time with which it was listed. Throws if it has
  /// gone. This runs the client's own list command, because nobody has allowed a job's to run here.
  bool is_as_listed(const StorageClient& client) {
    PipeCommand command = command_;
    command.kind = "list";
    std::string listing;
    try {
      listing = output_of(shell_, command, trim(client.list))->read_up_to(kMaxListingBytes);
    } catch (const CommandFailure& failure) {
      if (is_not_found(shell_, command, &client, failure))
        throw not_found(file_.path(), failure.errors);
      // A user may be allowed to read a file but not to list it.
      if (fault_of(failure) == StorageFault::kOutage) throw;
    }
    return file_.has_stamp() && stable_hash(listing.substr(0, listing.find('\n'))) == file_.stamp();
  }

  Shell& shell_;
  const Clock& clock_;
  PipeCommand command_;
  pb::Task file_;
  std::unique_ptr<Source> output_;
  uint64_t position_ = 0;
  Checksum given_;
  RetrySchedule schedule_;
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
/// is only the history and the report if `path` names the folder itself, or picks files within it.
void leave_out_model(const std::string& folder, const std::string& path, RemoteFiles& files) {
  const std::string name = folder.substr(0, folder.size() - 1);
  const bool is_found =
      listed_folder(path) == path
          ? name.size() > path.size()
          : ::fnmatch(path.c_str(), name.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0;
  files.erase(folder + std::string(kHistoryFile));
  files.erase(folder + std::string(kReportFile));
  auto file = files.lower_bound(folder);
  while (is_found && file != files.end() && file->first.starts_with(folder))
    file = files.erase(file);
}

/// Returns all the files of a listing of `path`.
RemoteFiles all_in_listing(std::string_view listing, const std::string& path) {
  RemoteFiles files;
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
    files[cells.back()] = std::move(file);
  }
  return files;
}

/// Returns the data files of a listing that `path` refers to.
RemoteFiles files_in_listing(std::string_view listing, const std::string& path) {
  RemoteFiles files = all_in_listing(listing, path);
  std::vector<std::string> models;
  for (const auto& [listed, file] : files) {
    const size_t name = listed.find_last_of("/:") + 1;
    if (name > 0 && listed.substr(name) == kManifest) models.push_back(listed.substr(0, name));
  }
  std::erase_if(files, [&](const auto& file) { return !is_wanted(file.first, path); });
  for (const std::string& folder : models) leave_out_model(folder, path, files);
  return files;
}

Tasks as_tasks(const RemoteFiles& files, const std::string& path) {
  if (files.empty()) throw Error("{}: the list command finds no data file there", path);
  Tasks tasks;
  for (const auto& [name, file] : files) *tasks.Add() = file;
  return tasks;
}

/// What a list command has printed. For a path that does not exist, `lines` is empty.
struct RemoteListing {
  std::string lines;
  std::string errors;
};

/// Returns the command that lists as few files as possible besides those that `pattern` matches.
PipeCommand list_command_for(const pb::Input& input, const std::string& pattern) {
  PipeCommand command{input.storage().list_command(),
                      listed_folder(pattern),
                      Seconds(input.pipe_timeout_seconds()),
                      {},
                      "list"};
  // The prefix ends before any character that a client could take for part of a pattern.
  const std::string prefix = pattern.substr(0, pattern.find_first_of("*?[]{}\\"));
  const StorageClient* client = client_of_command(command.command);
  if (client != nullptr && command.path != pattern && prefix.size() > command.path.size()) {
    command.command = trim(client->list_prefix);
    command.path = prefix;
  }
  return command;
}

RemoteListing run_listing(const Host& host, const pb::Input& input, const PipeCommand& command,
                          const std::string& pattern) {
  const StorageClient* client = client_of_command(input.storage().list_command());
  for (RetrySchedule schedule;;) {
    try {
      std::string lines =
          output_of(host.shell, command, command.command)->read_up_to(kMaxListingBytes);
      gave_up_on_store.reset();
      if (lines.size() < kMaxListingBytes) return {std::move(lines), ""};
      throw Error("{}: the list command printed more than 1 GiB", pattern);
    } catch (const CommandFailure& failure) {
      PipeCommand probe = command;
      if (command.command != input.storage().list_command()) probe.path += '*';
      if (is_not_found(host.shell, probe, client, failure)) return {"", failure.errors};
      await_next_attempt(failure, schedule, host.clock, command.timeout, {});
    }
  }
}

/// The data files that a path or glob refers to.
struct RemoteMatches {
  RemoteFiles files;
  /// Whether anything was listed, even if it is not data.
  bool exists = false;
  std::string errors;
};

RemoteMatches match_remote(const Host& host, const pb::Input& input, const std::string& path) {
  RemoteMatches matches;
  const auto add = [&](const std::string& pattern) {
    const RemoteListing listing =
        run_listing(host, input, list_command_for(input, pattern), pattern);
    matches.exists = matches.exists || !listing.lines.empty();
    matches.errors = listing.errors;
    matches.files.merge(files_in_listing(listing.lines, pattern));
  };
  const std::vector<std::string> patterns = expand_braces(path);
  for (const std::string& pattern : patterns) add(pattern);
  // The braces may be part of a file's name.
  if (matches.files.empty() && patterns[0] != path) add(path);
  return matches;
}

}  // namespace

void choose_storage(Disk& disk, const Paths& paths, pb::Input& input) {
  if (input.has_storage()) return;
  for (const std::string& path : paths) {
    if (scheme_of(path).empty() || disk.info(path)) continue;
    const std::string name(client_for_url(path).name);
    if (input.has_storage() && input.storage().name() != name) {
      throw UsageError(
          "{}: it needs the {} client, and another path needs {}\n  a job has one client, so "
          "download one of the two first",
          path, name, input.storage().name());
    }
    input.mutable_storage()->set_name(name);
  }
}

std::string listed_folder(const std::string& path) {
  const size_t glob = path.find_first_of("*?[");
  return glob == std::string::npos ? path : path.substr(0, path.find_last_of("/:", glob) + 1);
}

Tasks parse_listing(std::string_view listing, const std::string& path) {
  return as_tasks(files_in_listing(listing, path), path);
}

Tasks list_remote(const Host& host, const pb::Input& input, const std::string& path) {
  const RemoteMatches matches = match_remote(host, input, path);
  if (!matches.exists) throw not_found(path, matches.errors);
  return as_tasks(matches.files, path);
}

RemoteFiles list_remote_if_any(const Host& host, const pb::Input& input, const std::string& path) {
  return match_remote(host, input, path).files;
}

RemoteFiles list_everything(const Host& host, const pb::Input& input, const std::string& path) {
  const PipeCommand command{
      input.storage().list_command(), path, Seconds(input.pipe_timeout_seconds()), {}, "list"};
  return all_in_listing(run_listing(host, input, command, path).lines, path);
}

std::unique_ptr<Source> open_remote(const Host& host, const pb::Input& input, const pb::Task& file,
                                    const std::stop_token& stop) {
  return std::make_unique<RemoteFile>(
      host,
      PipeCommand{input.storage().read_command(), file.path(),
                  Seconds(input.pipe_timeout_seconds()), stop, "read"},
      file);
}

uint64_t fetch_remote(const Host& host, const pb::Input& input, const pb::Task& file,
                      const std::string& target) {
  const std::filesystem::path path = target;
  const std::string draft = path.parent_path() / ("." + path.filename().string());
  host.disk.make_folder(path.parent_path());
  const auto source = open_remote(host, input, file);
  const auto copy = host.disk.create(draft);
  uint64_t bytes = 0;
  try {
    std::vector<char> buffer(1 << 20);
    while (const size_t count = source->read(buffer)) {
      copy->write({buffer.data(), count});
      bytes += count;
      InterruptionCheck::poll();
    }
    copy->sync();
  } catch (const Error&) {
    host.disk.remove(draft);
    throw;
  }
  host.disk.rename(draft, target);
  return bytes;
}

void run_storage_command(const Host& host, const PipeCommand& command, const std::string& input,
                         Seconds limit) {
  for (RetrySchedule schedule;;) {
    try {
      host.shell.pipe(command, std::make_unique<JoinedSource>(input))->read_up_to(kMaxListingBytes);
      return gave_up_on_store.reset();
    } catch (const CommandFailure& failure) {
      await_next_attempt(failure, schedule, host.clock, limit, {});
    }
  }
}

}  // namespace troupe
