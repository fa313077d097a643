#include "runtime/data/input/vector_keys.hpp"

#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/csv_cells.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/formats/word_coder.hpp"

namespace troupe {

std::string table_for_vectors(const pb::Job& job) {
  const bool is_first = !job.has_init_vectors_table() && !job.graph().table().empty();
  return is_first ? job.graph().table(0).name() : job.init_vectors_table();
}

VectorKeys::VectorKeys(const pb::Input& input, bool has_names)
    : lowercases_categories_(input.lowercase()), item_(input.item()), history_(input.history()) {
  const Format& format = find_format(input.format());
  const auto& columns = input.columns();
  has_words_ = has_names && (format.has_names ||
                             std::ranges::count(columns, pb::Column::TEXT, &pb::Column::kind) > 0);
  // The words of a table's text are in lower case by default.
  lowercases_words_ = input.lowercase() || (format.is_table && !input.has_lowercase());
  if (!format.is_table) return;
  for (const pb::Column& column : columns) columns_.insert(column.name());
  if (input.has_item()) columns_.insert(item_);
}

uint64_t VectorKeys::category(std::string_view column, std::string_view value) {
  if (column == history_ && !item_.empty()) column = item_;
  value = with_plain_truth(without_zero_fraction(value, ','));
  if (lowercases_categories_) value = in_lower_case(value, lowered_);
  stored_ = fmt::format("{}={}", column, value);
  return stable_hash(value, stable_hash(column));
}

std::optional<uint64_t> VectorKeys::key_of(std::string_view name) {
  for (size_t sign = 0; (sign = name.find('=', sign + 1)) < name.size();) {
    if (columns_.contains(std::string(name.substr(0, sign))))
      return category(name.substr(0, sign), name.substr(sign + 1));
  }
  if (columns_.contains(item_)) return category(item_, name);
  stored_.clear();
  // An export writes a row that has no name as its hash, which is longer than a number in text.
  constexpr size_t kLongestNumberInText = 15;
  const auto id = parse_id(name);
  if (!has_words_ || (id && name.size() > kLongestNumberInText)) return id;
  stored_ = lowercases_words_ ? in_lower_case(name, lowered_) : name;
  return stable_hash(stored_);
}

}  // namespace troupe
