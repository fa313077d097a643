#include "runtime/http/response_head.hpp"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include <algorithm>
#include <boost/beast/http/status.hpp>
#include <ctime>

namespace troupe {
namespace {

const std::string& http_date() {
  thread_local std::time_t formatted = 0;
  thread_local std::string date;
  if (const std::time_t now = std::time(nullptr); now != formatted) {
    formatted = now;
    date = absl::FormatTime("%a, %d %b %Y %H:%M:%S GMT", absl::FromTimeT(now), absl::UTCTimeZone());
  }
  return date;
}

void append_header(std::string& head, std::string_view name, std::string_view value) {
  head.append(name).append(": ").append(value);
  std::replace_if(head.end() - std::ssize(value), head.end(), absl::ascii_iscntrl, ' ');
  head.append("\r\n");
}

}  // namespace

void write_response_head(const HttpResponse& response, const HttpHeaders& common,
                         std::string_view connection, std::string& head) {
  namespace http = boost::beast::http;
  const auto reason = http::obsolete_reason(static_cast<http::status>(response.status));
  head.assign("HTTP/1.1 ").append(std::to_string(response.status));
  head.append(" ").append(reason.data(), reason.size()).append("\r\n");
  append_header(head, "Date", http_date());
  append_header(head, "Content-Type", response.content_type);
  append_header(head, "Content-Length", std::to_string(response.body.size()));
  if (!connection.empty()) append_header(head, "Connection", connection);
  if (response.status == 503) append_header(head, "Retry-After", "1");
  for (const auto& [name, value] : common) append_header(head, name, value);
  for (const auto& [name, value] : response.headers) append_header(head, name, value);
  head.append("\r\n");
}

}  // namespace troupe
