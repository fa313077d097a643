#include "runtime/data/schema.hpp"

#include <fnmatch.h>

#include "runtime/error.hpp"

namespace troupe {

size_t Schema::floats_per_record() const {
  size_t total = 0;
  for (const FloatSlot& slot : float_slots) total += slot.width;
  return total;
}

bool slot_matches(const std::string& pattern, const std::string& slot) {
  if (pattern == slot) return true;
  return pattern.find_first_of("*?[") != std::string::npos &&
         ::fnmatch(pattern.c_str(), slot.c_str(), 0) == 0;
}

std::string list_names(const std::vector<std::string>& names, size_t shown) {
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), shown); ++i) {
    text += (i > 0 ? ", " : "") + quote(names[i]);
  }
  if (names.size() > shown) text += fmt::format(" and {} more", names.size() - shown);
  return names.empty() ? "none" : text;
}

}  // namespace troupe
