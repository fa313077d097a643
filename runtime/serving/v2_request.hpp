#pragma once

#include "runtime/serving/request_rows.hpp"

namespace troupe {

/// The name of a model's only output in the Open Inference Protocol.
inline constexpr std::string_view kV2Output = "predictions";

/// What a request of the Open Inference Protocol says, besides its rows.
struct V2Request {
  std::optional<std::string> id = {};
  bool wants_binary = false;
};

/// Reads the request's inputs into `rows`. Its JSON is the first `json_size` bytes of `body`, and
/// binary tensors follow. An input of shape [n] or [n, 1] is a column, and one of shape [n, k] is a
/// column of lists. An input of one row beside longer ones is shared by all rows. The lines in
/// `rows` stay valid while `body` does, until this thread reads another request.
V2Request read_v2_request(const std::string& body, size_t json_size, RequestRows& rows);

}  // namespace troupe
