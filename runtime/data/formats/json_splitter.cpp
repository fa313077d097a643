#include "runtime/data/formats/json_splitter.hpp"

#include <absl/container/flat_hash_map.h>
#include <simdjson.h>

#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/cell_row.hpp"
#include "runtime/data/formats/table_layout.hpp"

namespace troupe {

class JsonSplitter::Walk {
 public:
  Walk(std::vector<std::string> columns, NewKeys new_keys)
      : names(std::move(columns)), nested(names.size()), new_keys_(new_keys) {
    for (size_t i = 0; i < names.size(); ++i) {
      places_.emplace(names[i], i);
      folded_places_.emplace(folded_name(names[i]), i);
    }
  }

  const std::vector<std::string_view>& split(std::string_view line) {
    // simdjson reads a little past the end of its input.
    padded_.assign(line).append(simdjson::SIMDJSON_PADDING, ' ');
    values_.clear();
    value_places_.clear();
    key_.clear();
    try {
      simdjson::ondemand::document row =
          parser_.iterate(padded_.data(), line.size(), padded_.size());
      add_object(row.get_object(), 1);
      if (row.current_location().error() != simdjson::OUT_OF_BOUNDS)
        throw Error("the line goes on after its JSON object");
    } catch (const simdjson::simdjson_error& error) {
      throw Error("the line is not one JSON object: {}", error.what());
    }
    cells_.assign(names.size(), {});
    ByteCursor rest(values_.row().substr(1));
    for (const size_t place : value_places_) cells_[place] = take_cell(rest);
    return cells_;
  }

  std::vector<std::string> names;
  std::vector<bool> nested;

 private:
  static constexpr size_t kSkipped = SIZE_MAX;

  void add_object(simdjson::ondemand::object object, size_t depth) {
    if (depth > kMaxDepth) throw Error("objects nest more than {} deep", kMaxDepth);
    const size_t prefix = key_.size();
    for (simdjson::ondemand::field field : object) {
      key_.resize(prefix);
      key_ += troupe::trim(field.unescaped_key().value());
      if (key_.size() > kMaxKeyBytes) throw Error("a key is longer than {} bytes", kMaxKeyBytes);
      simdjson::ondemand::value value = field.value();
      const std::string_view token = trim(value.raw_json_token());
      if (token.starts_with('{')) {
        key_ += '.';
        add_object(value.get_object(), depth + 1);
      } else if (const size_t place = place_of_key(); place != kSkipped) {
        value_places_.push_back(place);
        token.starts_with('[') ? add_list(value.get_array(), place) : add_scalar(value, token);
      }
    }
  }

  void add_list(simdjson::ondemand::array array, size_t place) {
    values_.begin_list();
    for (simdjson::ondemand::value item : array) {
      const std::string_view token = trim(item.raw_json_token());
      if (!token.starts_with('[') && !token.starts_with('{')) {
        add_scalar(item, token);
      } else if (new_keys_ == NewKeys::kAdd) {
        nested[place] = true;
      } else {
        throw Error("column {} holds arrays or objects within an array", quote(names[place]));
      }
    }
    values_.end_list();
  }

  /// A number keeps its text, so that it gives the same id as in a CSV file, however long it is.
  void add_scalar(simdjson::ondemand::value value, std::string_view token) {
    if (token.starts_with('"')) return values_.add_text(value.get_string());
    // Python's json module writes NaN and Infinity, although JSON has neither.
    if (token == "null" || token == "NaN") return values_.add_missing();
    if (token != "true" && token != "false" && !token.ends_with("Infinity") &&
        !parse_number<double>(token))
      throw Error("column {}: {} is not a JSON value", quote(key_), quote(token));
    values_.add_text(token);
  }

  size_t place_of_key() {
    if (const auto known = places_.find(key_); known != places_.end()) return known->second;
    size_t place = names.size();
    if (new_keys_ == NewKeys::kAdd) {
      if (place == kMaxTableColumns)
        throw Error("the rows have more than {} keys", kMaxTableColumns);
      names.push_back(key_);
      nested.push_back(false);
    } else {
      const auto similar = folded_places_.find(folded_name(key_));
      place = similar == folded_places_.end() ? kSkipped : similar->second;
    }
    // A key that is passed over is remembered only to save time, and only so many of them.
    if (place != kSkipped || places_.size() < names.size() + 1024) places_.emplace(key_, place);
    return place;
  }

  static constexpr size_t kMaxKeyBytes = 4096;

  NewKeys new_keys_;
  absl::flat_hash_map<std::string, size_t> places_;
  absl::flat_hash_map<std::string, size_t> folded_places_;
  simdjson::ondemand::parser parser_;
  std::string padded_;
  /// The current key, after those of the objects that it lies in.
  std::string key_;
  /// The row's values in the order of its keys, and the column of each.
  CellRowWriter values_;
  std::vector<size_t> value_places_;
  std::vector<std::string_view> cells_;
};

JsonSplitter::JsonSplitter(std::vector<std::string> names, NewKeys new_keys)
    : walk_(std::make_unique<Walk>(std::move(names), new_keys)) {}

JsonSplitter::~JsonSplitter() = default;

const std::vector<std::string_view>& JsonSplitter::split(std::string_view line) {
  return walk_->split(line);
}

const std::vector<std::string>& JsonSplitter::names() const { return walk_->names; }

bool JsonSplitter::is_nested(size_t column) const { return walk_->nested[column]; }

bool resembles_json_object(std::string_view line) {
  line = trim(line);
  if (!line.starts_with('{')) return false;
  const std::string_view rest = trim(line.substr(1));
  return rest.starts_with('"') || rest == "}";
}

}  // namespace troupe
