#include "runtime/data/input/urls.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace troupe {

std::string scheme_of(std::string_view path) {
  const size_t end = path.find("://");
  if (end == std::string_view::npos || !absl::ascii_isalpha(static_cast<unsigned char>(path[0])))
    return "";
  const std::string_view scheme = path.substr(0, end);
  const auto is_allowed = [](unsigned char letter) {
    return absl::ascii_isalnum(letter) || letter == '+' || letter == '-' || letter == '.';
  };
  return std::string(std::ranges::all_of(scheme, is_allowed) ? scheme : "");
}

}  // namespace troupe
