#include "runtime/http/http_message.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <nlohmann/json.hpp>

namespace troupe {

std::optional<std::string_view> HttpRequest::header(std::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (absl::EqualsIgnoreCase(key, {name.data(), name.size()})) return value;
  }
  return std::nullopt;
}

bool HttpRequest::has_parameter(std::string_view name) const {
  for (const auto part : absl::StrSplit(query, '&')) {
    if (std::string(part.substr(0, part.find('='))) == name) return true;
  }
  return false;
}

HttpResponse http_error(int status, std::string_view message) {
  const std::string text =
      nlohmann::json(message).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return {.status = status, .body = "{\"error\":" + text + "}\n"};
}

}  // namespace troupe
