#pragma once

#include <functional>
#include <memory>
#include <string>

#include "runtime/host/stream.hpp"

namespace troupe {

/// Returns the first bytes of `source`, and leaves them there to be read again.
std::string peek_bytes(std::unique_ptr<Source>& source, size_t count);

/// Works like `peek_bytes`, but waits for no more than the first line.
std::string peek_without_waiting(std::unique_ptr<Source>& source, size_t count);

/// Takes at least `count` whole lines from `source`, or all that it has, but stops at the end of a
/// line once it has a few MiB. The result may end in the middle of a further line. If there is an
/// `is_enough`, it is asked before each read whether the text so far will do.
std::string take_lines(Source& source, size_t count,
                       const std::function<bool(std::string_view)>& is_enough = {});

/// Throws if `start`, a file's first 16 bytes, shows that it has a binary format that troupe does
/// not read. It would otherwise fail with a puzzling first row, or be read as strange words.
void refuse_binary_formats(const std::string& path, std::string_view start);

}  // namespace troupe
