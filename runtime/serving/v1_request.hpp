#pragma once

#include "runtime/serving/request_rows.hpp"

namespace troupe {

/// What a request in the style of TensorFlow Serving says, besides its rows.
struct V1Request {
  /// Whether the rows came as "inputs", so that the answer has "outputs".
  bool is_columnar = false;
  size_t top_k = 10;
  std::optional<std::string> table = {};
};

/// Reads "instances" or "inputs", and "context", into `rows`. Its lines stay valid while `body`
/// does, until this thread reads another request.
V1Request read_v1_request(const std::string& body, RequestRows& rows);

}  // namespace troupe
