#pragma once

#include <span>
#include <string_view>

namespace troupe::cli {

struct PageFile {
  const char* route;
  const char* type;
  std::string_view text;
};

/// Returns the files of the folder `page`, which the build embeds in the binary.
std::span<const PageFile> page_files();

}  // namespace troupe::cli
