#pragma once

#include <string>
#include <vector>

#include "runtime/data/codecs/file_names.hpp"
#include "runtime/host/disk.hpp"

namespace troupe {

struct DataFile {
  std::string path;
  FileInfo info;
};

/// Whether `path` is a saved model's folder, the history in it, or a file of a job's state.
bool belongs_to_model(Disk& disk, const std::string& path);

/// Returns the files that `path` refers to, in sorted order: the file itself, the files under a
/// folder at any depth, or the matches of a glob. Folders and globs leave out files that are not
/// data, and saved models. If `path` itself is a folder that holds both a model and data, the data
/// is returned. Throws if there are no files.
std::vector<DataFile> find_data_files(Disk& disk, const std::string& path);

}  // namespace troupe
