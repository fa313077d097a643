#pragma once

#include <memory>
#include <span>

#include "runtime/http/http_refusals.hpp"

namespace troupe {

/// Turns the bytes of one connection into requests, with Boost.Beast's parser. It never touches a
/// socket. Not thread-safe.
class RequestReader {
 public:
  enum class Progress {
    /// No byte of the request has come.
    kNothing,
    kInHead,
    kInBody,
    kComplete,
    /// `fault` says why. Nothing more can be read.
    kFailed,
  };

  /// What the request's head asks of the connection.
  struct Wishes {
    bool keep_alive = false;
    bool is_http_1_0 = false;
    /// The method was HEAD.
    bool head_only = false;
    /// The client waits for "100 Continue" before it sends the body.
    bool expects_continue = false;
    /// This is zero for a chunked body.
    uint64_t body_bytes = 0;
  };

  explicit RequestReader(const HttpLimits& limits);
  ~RequestReader();

  /// Where the next bytes go. It is never empty. Call `add` with their number.
  std::span<char> room();
  void add(size_t bytes) { end_ += bytes; }
  /// Parses what has been added, up to the end of the current request.
  Progress advance();
  /// Forgets the current request, and keeps any bytes that came after it.
  void next();

  HttpRequest& request() { return request_; }
  const Wishes& wishes() const { return wishes_; }
  HttpFault fault() const { return fault_; }
  bool has_unparsed_bytes() const { return begin_ < end_; }

 private:
  class Parser;

  Progress fail(HttpFault fault);

  const HttpLimits& limits_;
  std::unique_ptr<Parser> parser_;
  HttpRequest request_;
  Wishes wishes_;
  HttpFault fault_ = HttpFault::kMalformed;
  /// The bytes from `begin_` to `end_` have come and have not been parsed.
  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  size_t parsed_head_bytes_ = 0;
};

}  // namespace troupe
