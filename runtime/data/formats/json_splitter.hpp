#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// Splits JSON lines into cells like those of a cell row. The key `b` of an object under the key
/// `a` is the column `a.b`, and an array is a list. Not thread-safe.
class JsonSplitter {
 public:
  static constexpr size_t kMaxDepth = 32;

  /// Whether a key that is not yet a column becomes one, or is passed over.
  enum class NewKeys { kAdd, kSkip };

  JsonSplitter(std::vector<std::string> names, NewKeys new_keys);
  JsonSplitter(const JsonSplitter&) = delete;
  JsonSplitter& operator=(const JsonSplitter&) = delete;
  ~JsonSplitter();

  /// Returns a cell for each of `names()`, which is empty if the row lacks that key. The cells are
  /// valid until the next call. Throws if the line is not a JSON object. With NewKeys::kSkip it
  /// also throws if a column holds an array of arrays or of objects.
  const std::vector<std::string_view>& split(std::string_view line);
  const std::vector<std::string>& names() const;
  /// Whether the column has held an array of arrays or of objects.
  bool is_nested(size_t column) const;

 private:
  class Walk;
  std::unique_ptr<Walk> walk_;
};

/// Whether `line` is written like one JSON object.
bool resembles_json_object(std::string_view line);

}  // namespace troupe
