#pragma once

#include <array>
#include <atomic>

#include "runtime/http/http_server.hpp"

namespace troupe {

/// Why the server gave an error of its own, and not a handler's answer.
enum class HttpFault : uint8_t {
  kMalformed,
  kSlowRequest,
  kLargeBody,
  kEncodedBody,
  kLargeHead,
  kHandler,
  kOverload,
  kMemory,
  kConnections,
};

/// Words the server's own errors, and counts them. Thread-safe.
class HttpRefusals {
 public:
  explicit HttpRefusals(const HttpLimits& limits);

  /// Counts one refusal, and returns its answer.
  HttpResponse refuse(HttpFault fault);
  std::vector<HttpCounts::Refusals> counts() const;

 private:
  struct Kind {
    std::string_view reason;
    HttpResponse answer;
  };
  static constexpr size_t kKinds = static_cast<size_t>(HttpFault::kConnections) + 1;

  /// In the order of `HttpFault`.
  std::array<Kind, kKinds> kinds_;
  std::array<std::atomic<uint64_t>, kKinds> counts_{};
};

}  // namespace troupe
