#include "runtime/data/formats/ignored_names.hpp"

namespace troupe {

bool ignores(const std::string& pattern, std::string_view name, bool by_initial) {
  if (by_initial && pattern.size() == 1 && pattern[0] == (name.empty() ? ' ' : name[0]))
    return true;
  return slot_matches(pattern, std::string(name));
}

bool names_its_parts(std::string_view format) {
  return format == "vw" || format == "libffm" || format == "slots";
}

std::set<std::string> parts_named_in(const Window& rows, std::string_view format) {
  std::set<std::string> names;
  Tokens parts;
  const bool is_vw = format == "vw";
  for (const Line& line : rows.lines) {
    is_vw ? parts.split_cells(line.text, '|') : parts.split_words(line.text);
    for (size_t i = is_vw ? 1 : 0; i < parts.size(); ++i) {
      std::string_view part = parts[i];
      if (is_vw) part = {part.begin(), std::ranges::find_if(part, is_space)};
      const size_t colon = format == "slots" ? part.rfind(':') : part.find(':');
      if (is_vw || colon < part.size()) names.emplace(part.substr(0, colon));
    }
  }
  return names;
}

}  // namespace troupe
