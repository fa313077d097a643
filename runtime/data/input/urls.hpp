#pragma once

#include <string>
#include <string_view>

namespace troupe {

/// Returns the scheme of a URL, such as "s3" for "s3://bucket/day", or "" for any other path.
std::string scheme_of(std::string_view path);

}  // namespace troupe
