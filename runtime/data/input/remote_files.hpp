#pragma once

// Files in storage that only the user's own client can reach.

#include <stop_token>

#include "runtime/data/input/split.hpp"

namespace troupe {

std::string storage_names();
/// Fills in the commands of a storage that is given by name. Throws unless it then has both.
void complete_storage(pb::Storage& storage);

/// One task for each data file that the path or glob stands for, in sorted order.
Tasks list_remote(const Host& host, const pb::Input& input, const std::string& path);
/// The folder that is listed for a path: itself, or the part before a glob.
std::string listed_folder(const std::string& path);
/// The same tasks from what the list command printed.
Tasks parse_listing(std::string_view listing, const std::string& path);

/// A read that fails is begun again, a few times, and goes on where it was.
std::unique_ptr<Source> open_remote(const Host& host, const pb::Input& input, const pb::Task& file,
                                    const std::stop_token& stop = {});

}  // namespace troupe
