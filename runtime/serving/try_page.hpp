#pragma once

#include <span>
#include <string_view>

namespace troupe {

struct TryPageFile {
  std::string_view route;
  std::string_view type;
  std::string_view text;
};

/// Returns the files of the folder `page`, which the build embeds in the binary.
std::span<const TryPageFile> try_page_files();

}  // namespace troupe
