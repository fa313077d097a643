#include "runtime/serving/v1_request.hpp"

#include "runtime/serving/request_json.hpp"

namespace troupe {
namespace {

/// Reads the rows of one request. As in JSON lines, the key `b` of an object under the key `a` is
/// the column `a.b`, and an array is a list.
class InstanceReader {
 public:
  InstanceReader(const std::string& body, RequestRows& rows)
      : body_size_(body.size()), rows_(rows) {}

  void read_instances(JsonValue instances) {
    size_t row = 0;
    for (JsonValue instance : instances.get_array()) {
      rows_.grow(row + 1);
      read_row(instance, row++, 3);
    }
  }

  void read_row(JsonValue value, size_t row, size_t depth) {
    try {
      if (first_byte_of(value) == '{') return read_fields(value, row, depth);
      if (!rows_.takes_lines()) throw Error("it must be an object, with a key for each column");
      if (is_container(value)) throw Error("it must be a string");
      rows_.set_text(0, row, text_of_scalar(value));
    } catch (const Error& error) {
      throw Error("{}: {}", RequestRows::name_of(row), error.what());
    }
  }

  void read_columns(JsonValue columns, size_t depth) {
    require_depth(depth);
    const size_t prefix = key_.size();
    for (simdjson::ondemand::field field : columns.get_object()) {
      key_.append(field.unescaped_key().value());
      if (first_byte_of(field.value()) == '{') {
        key_ += '.';
        read_columns(field.value(), depth + 1);
      } else {
        read_column(field.value(), depth + 1);
      }
      key_.resize(prefix);
    }
  }

 private:
  static constexpr size_t kMaxKeyBytes = 4096;

  /// A column that is one value, and not an array, is shared by all rows.
  void read_column(JsonValue column, size_t depth) {
    const size_t place = place_of_key();
    size_t row = RequestRows::kContext;
    const auto read = [&](JsonValue value, size_t value_depth) {
      try {
        place == RequestRows::kUnused ? pass_over(value, value_depth)
                                      : read_cell(value, place, row);
      } catch (const Error& error) {
        throw Error("{}: {}", RequestRows::name_of(row), error.what());
      }
    };
    if (first_byte_of(column) != '[') return read(column, depth);
    row = 0;
    for (JsonValue value : column.get_array()) {
      rows_.grow(row + 1);
      read(value, depth + 1);
      ++row;
    }
    if (column_size_.value_or(row) != row) {
      throw Error("column {} has {} values, but the columns before it have {}", quote(key_), row,
                  *column_size_);
    }
    column_size_ = row;
  }

  void read_fields(JsonValue object, size_t row, size_t depth) {
    require_depth(depth);
    const size_t prefix = key_.size();
    size_t expected = 0;
    for (simdjson::ondemand::field field : object.get_object()) {
      const bool is_object = first_byte_of(field.value()) == '{';
      size_t place =
          prefix > 0 || is_object ? RequestRows::kUnused : guess_place(field.key().raw(), expected);
      if (place == RequestRows::kUnused) {
        key_.append(field.unescaped_key().value());
        place = place_of_key();
        if (is_object) read_inner_fields(field.value(), place, row, depth + 1);
        key_.resize(prefix);
      }
      if (is_object) continue;
      if (place == RequestRows::kUnused) {
        pass_over(field.value(), depth + 1);
        continue;
      }
      read_cell(field.value(), place, row);
      expected = place + 1;
    }
  }

  void read_inner_fields(JsonValue object, size_t place, size_t row, size_t depth) {
    key_ += '.';
    const auto is_inside = [&](const std::string& column) { return column.starts_with(key_); };
    if (place != RequestRows::kUnused && std::ranges::none_of(rows_.columns(), is_inside))
      throw Error("column {}: it must not be an object", quote(rows_.columns()[place]));
    read_fields(object, row, depth);
  }

  /// Most clients send the columns in the model's order, so a key is first compared with the next
  /// few names, which saves unescaping and hashing it. Returns kUnused if it is none of them.
  size_t guess_place(const char* raw, size_t next) const {
    const std::vector<std::string>& columns = rows_.columns();
    for (size_t place = next; place < std::min(next + 3, columns.size()); ++place) {
      if (is_key_for(raw, columns[place])) return place;
    }
    return RequestRows::kUnused;
  }

  static bool is_key_for(const char* raw, std::string_view name) {
    for (const char c : name) {
      if (*raw++ != c || c == '"' || c == '\\') return false;
    }
    return *raw == '"';
  }

  size_t place_of_key() {
    if (key_.size() > kMaxKeyBytes) throw Error("a key is longer than {} bytes", kMaxKeyBytes);
    // A long key over many short ones must not make the work grow faster than the body.
    key_bytes_ += key_.size();
    if (key_bytes_ > 16 * body_size_) throw Error("the keys of nested objects are too long");
    return rows_.place_of(key_);
  }

  void read_cell(JsonValue value, size_t place, size_t row) {
    try {
      if (!is_container(value)) return rows_.set_text(place, row, text_of_scalar(value));
      if (first_byte_of(value) == '{') throw Error("it must not be an object");
      CellRowWriter& cell = rows_.start_cell(place, row);
      cell.begin_list();
      for (JsonValue item : value.get_array()) {
        if (is_container(item)) throw Error("it holds arrays or objects within an array");
        cell.add_text(text_of_scalar(item));
      }
      cell.end_list();
    } catch (const Error& error) {
      throw Error("column {}: {}", quote(rows_.columns()[place]), error.what());
    }
  }

  size_t body_size_;
  RequestRows& rows_;
  /// The current key, after those of the objects that it lies in.
  std::string key_;
  size_t key_bytes_ = 0;
  std::optional<size_t> column_size_;
};

}  // namespace

V1Request read_v1_request(const std::string& body, RequestRows& rows) {
  rows.clear();
  V1Request request;
  InstanceReader reader(body, rows);
  bool has_rows = false;
  for_each_request_field(body, body.size(), [&](std::string_view key, JsonValue value) {
    // Typed clients send null for a field that is not set.
    if (trim(value.raw_json_token()) == "null") return;
    if (key == "instances" || key == "inputs") {
      if (std::exchange(has_rows, true))
        throw Error(R"(the request must have only one "instances" or "inputs")");
      request.is_columnar = key == "inputs";
      if (request.is_columnar && first_byte_of(value) == '{') {
        reader.read_columns(value, 2);
        if (rows.has_context()) rows.grow(1);
        return;
      }
      require_array(value, key);
      reader.read_instances(value);
    } else if (key == "context") {
      require_object(value, key);
      reader.read_row(value, RequestRows::kContext, 2);
    } else if (key == "top_k") {
      request.top_k = count_for(value, key, 1, RequestLimits::kTopK);
    } else if (key == "table") {
      request.table = string_for(value, key);
    } else {
      pass_over(value, 2);
    }
  });
  if (!has_rows) throw Error(R"(the request has no "instances", which is the array of rows)");
  return request;
}

}  // namespace troupe
