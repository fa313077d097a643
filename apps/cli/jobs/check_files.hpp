#pragma once

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/data/input/split.hpp"

namespace troupe::cli {

/// Warns of empty input files, and throws if `output` is one of the files. `results` is the plural
/// noun for what goes to `output`.
inline void check_files(Disk& disk, const Tasks& files, const std::string& output,
                        std::string_view results) {
  const auto target = disk.info(output);
  for (const pb::Task& file : files) {
    const auto info = disk.info(file.path());
    if (!info || info->kind != FileInfo::Kind::kFile) continue;
    if (info->bytes == 0) spdlog::warn("{}: the file is empty", file.path());
    if (target && target->identity == info->identity) {
      throw UsageError("{}: the {} would replace their own input\n  choose another --output",
                       output, results);
    }
  }
}

}  // namespace troupe::cli
