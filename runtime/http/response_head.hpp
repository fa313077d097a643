#pragma once

#include "runtime/http/http_message.hpp"

namespace troupe {

/// Replaces `head` by the status line and the headers of `response`, with the `common` headers too.
/// `connection` is the value of the Connection header, which is left out if that is empty.
void write_response_head(const HttpResponse& response, const HttpHeaders& common,
                         std::string_view connection, std::string& head);

}  // namespace troupe
