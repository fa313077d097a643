#pragma once

// Remote files are in storage that only the user's own client can reach, such as S3 or HDFS. They
// are listed and read by running shell commands.

#include <stop_token>

#include "runtime/data/input/split.hpp"

namespace troupe {

std::string storage_names();
/// Fills in the list and read commands of a storage that is given by name. Throws if either command
/// is still missing afterwards.
void complete_storage(pb::Storage& storage);

/// Runs the list command, and returns one task for each data file that the path or glob refers to,
/// in sorted order.
Tasks list_remote(const Host& host, const pb::Input& input, const std::string& path);
/// Returns what the list command is given for `path`: the path itself, or the folder before its
/// first wildcard.
std::string listed_folder(const std::string& path);
/// Turns the list command's output into one task for each data file that `path` refers to, in
/// sorted order.
Tasks parse_listing(std::string_view listing, const std::string& path);

/// Opens a remote file by running the read command. If the command fails, it is run again a few
/// times, and reading continues from where it stopped.
std::unique_ptr<Source> open_remote(const Host& host, const pb::Input& input, const pb::Task& file,
                                    const std::stop_token& stop = {});

}  // namespace troupe
