#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace troupe {

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  /// Returns the first header of this name, whatever its case.
  std::optional<std::string_view> header(std::string_view name) const;
  /// Whether the query has `name` or `name=VALUE`.
  bool has_parameter(std::string_view name) const;

  /// A HEAD request arrives as "GET", and the server leaves out the answer's body.
  std::string method = {};
  /// The path, with its percent signs decoded. It may hold any bytes.
  std::string path = {};
  /// What follows the question mark, as it was sent.
  std::string query = {};
  HttpHeaders headers = {};
  /// Unless it is empty, its capacity is at least 64 bytes more than its size, as simdjson needs.
  std::string body = {};
  /// Whether the client has shown a TLS certificate that the server's authority signed.
  bool has_certificate = false;
};

struct HttpResponse {
  int status = 200;
  /// This must outlive the server, as a literal does.
  std::string_view content_type = "application/json";
  /// The server adds Content-Type, Content-Length, Date and Connection, and Retry-After to a 503.
  /// It sends a control character in a value as a space.
  HttpHeaders headers = {};
  std::string body = {};
};

/// A request that is waiting for its turn, and its answer if it has one yet.
struct HttpTurn {
  const HttpRequest* request = nullptr;
  std::optional<HttpResponse> response = {};
};

/// Makes an answer whose body is {"error": message}. The message may hold any bytes.
HttpResponse http_error(int status, std::string_view message);

}  // namespace troupe
