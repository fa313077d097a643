#pragma once

#include <string>
#include <vector>

#include "runtime/host/disk.hpp"

namespace troupe {

struct DataFile {
  std::string path;
  FileInfo info;
};

/// False for what lies beside data without being data: names that start with "." or "_", feed
/// descriptions, checksum files and saved models.
bool is_data(std::string_view path);

/// The files that a path stands for: itself, those under a folder at any depth, or the matches of a
/// glob, in sorted order. Folders and globs leave out what is not data. Throws if there are none.
std::vector<DataFile> find_data_files(Disk& disk, const std::string& path);

}  // namespace troupe
