#pragma once

// This file converts a row's weights to and from the types in which an export can store them.

#include <span>
#include <string>

#include "messages/stored.pb.h"

namespace troupe {

/// Returns "float32", "float16" or "int8".
std::string name_of(pb::RowType type);
/// Throws a UsageError unless `name` is one of those.
pb::RowType parse_row_type(std::string_view name);

/// Returns the size of a row of `width` weights.
size_t row_bytes(pb::RowType type, size_t width);
/// Writes a row's bytes, with each weight rounded to the nearest value that the type has. The
/// weights must be finite. Throws if one is too large for the type.
void encode_row(pb::RowType type, std::span<const float> weights, char* bytes);
void decode_row(pb::RowType type, const char* bytes, std::span<float> weights);

}  // namespace troupe
