#include "runtime/serving/request_json.hpp"

#include "runtime/base/parse_numbers.hpp"

namespace troupe {
namespace {

/// Recognises most numbers without parsing them, which the table's parser will do anyway.
bool is_plain_decimal(std::string_view token) {
  size_t points = 0;
  for (const char c : token) {
    if (c == '.') {
      ++points;
    } else if (c < '0' || c > '9') {
      return false;
    }
  }
  return points <= 1 && token.size() > points;
}

}  // namespace

void for_each_request_field(const std::string& body, size_t size,
                            const std::function<void(std::string_view, JsonValue)>& visit) {
  thread_local simdjson::ondemand::parser parser;
  thread_local std::string padded;
  const char* text = body.data();
  // simdjson reads a little past the end of its input.
  if (body.capacity() < size + simdjson::SIMDJSON_PADDING)
    text = padded.assign(body, 0, size).append(simdjson::SIMDJSON_PADDING, ' ').data();
  if (std::string_view(text, size).starts_with(kByteOrderMark)) {
    text += kByteOrderMark.size();
    size -= kByteOrderMark.size();
  }
  if (!trim({text, size}).starts_with('{'))
    throw Error(R"(the body must be a JSON object, with the rows in "instances" or "inputs")");
  try {
    simdjson::ondemand::document request =
        parser.iterate(text, size, size + simdjson::SIMDJSON_PADDING);
    for (simdjson::ondemand::field field : request.get_object()) {
      const std::string_view key = field.unescaped_key();
      visit(key, field.value());
    }
    if (request.current_location().error() != simdjson::OUT_OF_BOUNDS)
      throw Error("the body goes on after its JSON object");
  } catch (const simdjson::simdjson_error& error) {
    throw Error("the body is not one JSON object: {}", error.what());
  }
}

void require_depth(size_t depth) {
  if (depth > RequestLimits::kDepth)
    throw Error("objects and arrays nest more than {} deep", RequestLimits::kDepth);
}

void pass_over(JsonValue value, size_t depth) {
  if (!is_container(value)) return void(text_of_scalar(value));
  require_depth(depth);
  if (first_byte_of(value) == '[') {
    for (JsonValue item : value.get_array()) pass_over(item, depth + 1);
  } else {
    for (simdjson::ondemand::field field : value.get_object()) pass_over(field.value(), depth + 1);
  }
}

std::string_view text_of_scalar(JsonValue value) {
  if (first_byte_of(value) == '"') return value.get_string();
  const std::string_view token = trim(value.raw_json_token());
  if (is_plain_decimal(token)) return token;
  // Python's json module writes NaN and Infinity, although JSON has neither.
  if (token == "null" || token == "NaN") return "";
  if (parse_number<double>(token) || token == "true" || token == "false" || token == "Infinity" ||
      token == "-Infinity")
    return token;
  throw Error("{} is not a JSON value", quote(token));
}

void require_array(JsonValue value, std::string_view key) {
  if (first_byte_of(value) != '[') throw Error("\"{}\" must be an array", key);
}

void require_object(JsonValue value, std::string_view key) {
  if (first_byte_of(value) != '{') throw Error("\"{}\" must be an object", key);
}

std::string_view string_for(JsonValue value, std::string_view key) {
  if (first_byte_of(value) != '"') throw Error("\"{}\" must be a string", key);
  return value.get_string();
}

size_t count_for(JsonValue value, std::string_view key, size_t least, size_t most) {
  const auto count = parse_id(trim(value.raw_json_token()));
  if (count && *count >= least && *count <= most) return *count;
  throw Error("\"{}\" must be a whole number from {} to {}", key, least, most);
}

}  // namespace troupe
