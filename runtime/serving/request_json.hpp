#pragma once

// This file has what the two request parsers share. Only they include it, because simdjson's header
// is large.

#include <simdjson.h>

#include "runtime/serving/request_rows.hpp"

namespace troupe {

using JsonValue = simdjson::ondemand::value;

/// Calls `visit(key, value)` for each field of the object in the first `size` bytes of `body`.
/// Throws an Error if they are not one JSON object. The strings that it reads stay valid until this
/// thread reads another body.
void for_each_request_field(const std::string& body, size_t size,
                            const std::function<void(std::string_view, JsonValue)>& visit);

/// Returns the value's first byte, by which its type can be told.
inline char first_byte_of(JsonValue value) { return *value.raw_json_token().data(); }
inline bool is_container(JsonValue value) {
  return first_byte_of(value) == '[' || first_byte_of(value) == '{';
}
/// Throws if an object or array at this depth is too deep. The request's own has the depth 1.
void require_depth(size_t depth);
/// Checks that a value at this depth is well formed, and drops it.
void pass_over(JsonValue value, size_t depth);
/// Returns the text of a string, a number or a truth value, or "" for null and NaN. A number keeps
/// its spelling, so that it gives the same id as in a file, however long it is.
std::string_view text_of_scalar(JsonValue value);

// These throw an Error that names `key` if the value has another type.
void require_array(JsonValue value, std::string_view key);
void require_object(JsonValue value, std::string_view key);
std::string_view string_for(JsonValue value, std::string_view key);
size_t count_for(JsonValue value, std::string_view key, size_t least, size_t most);

}  // namespace troupe
