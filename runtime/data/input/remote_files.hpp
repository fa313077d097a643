#pragma once

// Remote files are in storage that only the user's own client can reach, such as S3 or HDFS. They
// are listed and read by running shell commands.

#include <map>
#include <stop_token>

#include "runtime/data/input/split.hpp"
#include "runtime/data/input/storage_clients.hpp"

namespace troupe {

/// If `input` has no storage, names the client that the URLs among `paths` need. Throws a
/// UsageError if troupe knows none for one of them, or if they need different ones.
void choose_storage(Disk& disk, const Paths& paths, pb::Input& input);

/// Runs the list command, and returns one task for each data file that the path or glob refers to,
/// in sorted order. It waits out an outage for up to the input's pipe timeout.
Tasks list_remote(const Host& host, const pb::Input& input, const std::string& path);
/// Returns what the list command is given for `path`: the path itself, or the folder before its
/// first wildcard.
std::string listed_folder(const std::string& path);
/// Turns the list command's output into one task for each data file that `path` refers to, in
/// sorted order.
Tasks parse_listing(std::string_view listing, const std::string& path);

/// Remote files by their paths or names.
using RemoteFiles = std::map<std::string, pb::Task>;
/// Lists like `list_remote`, but returns no files if the path has none or does not exist.
RemoteFiles list_remote_if_any(const Host& host, const pb::Input& input, const std::string& path);
/// Returns every file at or below `path`, whether it is data or not. `path` is not a pattern.
RemoteFiles list_everything(const Host& host, const pb::Input& input, const std::string& path);

/// Opens a remote file by running the read command. If the command fails, it is run again until it
/// has made no progress for the input's pipe timeout, and reading continues from where it stopped.
std::unique_ptr<Source> open_remote(const Host& host, const pb::Input& input, const pb::Task& file,
                                    const std::stop_token& stop = {});
/// Copies a remote file to the local path `target`, and returns its size. The copy has a hidden
/// name until it is complete.
uint64_t fetch_remote(const Host& host, const pb::Input& input, const pb::Task& file,
                      const std::string& target);

/// Runs a command with `input` as its stdin until it succeeds. An outage is waited out for `limit`.
void run_storage_command(const Host& host, const PipeCommand& command, const std::string& input,
                         Seconds limit);

}  // namespace troupe
