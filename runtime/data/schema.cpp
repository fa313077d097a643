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

std::string list_names(const std::vector<std::string>& names) {
  constexpr size_t kShown = 6;
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), kShown); ++i) {
    text += (i > 0 ? ", " : "") + quote(names[i]);
  }
  if (names.size() > kShown) text += fmt::format(" and {} more", names.size() - kShown);
  return names.empty() ? "none" : text;
}

}  // namespace troupe
