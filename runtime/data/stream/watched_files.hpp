#pragma once

#include <map>
#include <string>

#include "runtime/data/input/split.hpp"

namespace troupe {

struct WatchedFile {
  /// A task for the whole file. Its size and stamp change when the file does.
  pb::Task whole;
  /// See FileInfo::touched. It is 0 for a remote file.
  uint64_t touched = 0;
};

/// Files by their paths.
using WatchedFiles = std::map<std::string, WatchedFile>;

/// Describes the local file at `path`. Returns nothing if no regular file is there.
std::optional<WatchedFile> watched_file(Disk& disk, const std::string& path);

/// Lists the data files in the folders and globs of `job.train()`, which may have none. It leaves
/// out the job's own output and `state`, saved models, and names such as *.tmp that a file has
/// while it is written. Throws if a local folder is missing, or a listing fails.
WatchedFiles list_watched_files(const Host& host, const pb::Job& job, const std::string& state);

}  // namespace troupe
