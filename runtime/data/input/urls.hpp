#pragma once

#include <string>
#include <string_view>

namespace troupe {

/// Returns the scheme of a URL, such as "s3" for "s3://bucket/day", or "" for any other path.
std::string scheme_of(std::string_view path);

/// Throws a UsageError if `path`, the value of `flag`, is a URL. It would otherwise be taken for a
/// local folder with a name such as "s3:".
void refuse_url(std::string_view flag, std::string_view path);

}  // namespace troupe
