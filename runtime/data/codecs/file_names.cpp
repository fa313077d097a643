#include "runtime/data/codecs/file_names.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

namespace troupe {

bool is_data(std::string_view path) {
  constexpr std::array kOtherEndings{".proto", ".prototxt", ".crc", ".troupe-rows", "._COPYING_"};
  while (path.ends_with('/')) path.remove_suffix(1);
  if (path.starts_with("_temporary/") || path.find("/_temporary/") < path.size()) return false;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if ((name.starts_with('.') && name != "." && name != "..") || name.starts_with('_')) return false;
  return std::ranges::none_of(kOtherEndings, [&](const char* end) { return name.ends_with(end); });
}

bool is_data_member(std::string_view path) {
  constexpr std::array kNotes{"readme", "license", "licence", "copying"};
  const std::vector<std::string> parts = absl::StrSplit(std::string(path), absl::ByAnyChar("/\\"));
  if (!std::ranges::all_of(parts, is_data)) return false;
  const std::string name = absl::AsciiStrToLower(parts.back());
  const std::string stem = name.substr(0, name.find('.'));
  // A table such as license.csv holds data about licences.
  const bool is_note = std::ranges::find(kNotes, stem) != kNotes.end() &&
                       name.find(".csv") > name.size() && name.find(".tsv") > name.size();
  return !is_note && !name.ends_with(".md") && name != "thumbs.db" && name != "desktop.ini";
}

}  // namespace troupe
