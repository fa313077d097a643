#pragma once

#include <string>
#include <vector>

#include "runtime/host/disk.hpp"

namespace troupe {

struct DataFile {
  std::string path;
  FileInfo info;
};

/// Whether a file counts as data, judging by its name. Names that start with "." or "_", feed
/// descriptions, checksum files and saved models often lie beside data, and do not count.
bool is_data(std::string_view path);

/// Returns the files that `path` refers to, in sorted order: the file itself, the files under a
/// folder at any depth, or the matches of a glob. Folders and globs leave out files that are not
/// data. Throws if there are no files.
std::vector<DataFile> find_data_files(Disk& disk, const std::string& path);

}  // namespace troupe
