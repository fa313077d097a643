#pragma once

// RecordIO files frame Snappy data in two ways, and the Snappy library implements neither. The Go
// layout uses Google's framing format, and Fluid's layout uses that of snappystream.

#include <string>
#include <string_view>

namespace troupe {

/// Compresses `bytes` into Google's framing format.
std::string frame_snappy(std::string_view bytes);

/// Decompresses Google's framing format. Throws if a frame is damaged, or the content is longer
/// than `limit` bytes.
std::string unframe_snappy(std::string_view frames, size_t limit);
/// Decompresses snappystream's framing format. Throws in the same cases as `unframe_snappy`.
std::string unframe_snappystream(std::string_view frames, size_t limit);

}  // namespace troupe
