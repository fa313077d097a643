#pragma once

// The two framings of Snappy that RecordIO files have. The library has neither.

#include <string>
#include <string_view>

namespace troupe {

/// In Google's framing format.
std::string frame_snappy(std::string_view bytes);

/// These throw if a frame is damaged, or the content passes `limit` bytes.
std::string unframe_snappy(std::string_view frames, size_t limit);
std::string unframe_snappystream(std::string_view frames, size_t limit);

}  // namespace troupe
