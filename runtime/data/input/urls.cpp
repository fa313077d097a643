#include "runtime/data/input/urls.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "runtime/base/error.hpp"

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

void refuse_url(std::string_view flag, std::string_view path) {
  if (scheme_of(path).empty()) return;
  throw UsageError(
      "{} {}: this must be a path on a local or mounted disk, and only data can be read from a "
      "URL\n  use a local path, and copy it to or from the store with the store's own client",
      flag, path);
}

}  // namespace troupe
