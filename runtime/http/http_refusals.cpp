#include "runtime/http/http_refusals.hpp"

#include <fmt/core.h>

namespace troupe {

HttpRefusals::HttpRefusals(const HttpLimits& limits)
    : kinds_{{
          {"malformed", http_error(400, "the request is not valid HTTP/1.1")},
          {"slow_request", http_error(408, "the request took too long to arrive")},
          {"large_body",
           http_error(413, fmt::format("the request's body is over the limit of {} bytes",
                                       limits.body_bytes))},
          {"encoded_body", http_error(415, "the request's body is compressed; send it as it is")},
          {"large_head",
           http_error(431, fmt::format("the request's headers are over the limit of {} bytes",
                                       limits.head_bytes))},
          {"internal", http_error(500, "the server failed to answer; its log says why")},
          {"overload", http_error(503, "the server is overloaded; try again later")},
          {"memory", http_error(503, "the server holds too many large bodies; try again later")},
          {"connections", http_error(503, "the server has too many connections; try again later")},
      }} {}

HttpResponse HttpRefusals::refuse(HttpFault fault) {
  const auto kind = static_cast<size_t>(fault);
  ++counts_[kind];
  return kinds_[kind].answer;
}

std::vector<HttpCounts::Refusals> HttpRefusals::counts() const {
  std::vector<HttpCounts::Refusals> counts(kKinds);
  for (size_t kind = 0; kind < kKinds; ++kind)
    counts[kind] = {kinds_[kind].reason, kinds_[kind].answer.status, counts_[kind].load()};
  return counts;
}

}  // namespace troupe
