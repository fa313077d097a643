#pragma once

#include <absl/strings/str_split.h>

#include "messages/job.pb.h"
#include "runtime/data/formats/cell_row.hpp"
#include "runtime/data/formats/csv_cells.hpp"
#include "runtime/data/formats/word_coder.hpp"

namespace troupe {

/// Finds the categories in a table's cells, each in the one spelling from which its id is hashed.
/// Saved models store those ids, so the spelling must never change. Not thread-safe.
class CategoryReader {
 public:
  /// How a cell that is not a list holds its categories, if the input has no --list-separator.
  enum class Holds {
    kOne,
    /// Several with white space between, or a list as Python and JSON write it.
    kSeveral
  };

  explicit CategoryReader(const pb::Input& input)
      : missing_(input.more_missing_words() ? Missing::kCategory : Missing::kClassic),
        lowercase_(input.lowercase()),
        separator_(input.list_separator()) {}

  /// Sets the current file's delimiter, which decides whether a comma is a decimal point.
  void set_delimiter(char delimiter) { delimiter_ = delimiter; }
  Missing missing() const { return missing_; }

  /// Returns one category's spelling, or nothing if it is missing. It is valid until the next call.
  std::optional<std::string_view> spelling_of(std::string_view text) {
    if (is_quantity(text)) return quantity_as_text(quantity_in(text), number_text_);
    if (is_missing(text, missing_)) return std::nullopt;
    text = without_zero_fraction(text, delimiter_);
    if (missing_ == Missing::kCategory) text = with_plain_truth(text);
    return lowercase_ ? in_lower_case(text, lowered_) : text;
  }

  /// Calls `visit(spelling)` for each category of a cell that is not missing.
  template <class Visit>
  void for_each(std::string_view cell, Holds holds, Visit visit) {
    const auto take = [&](std::string_view text) {
      if (const auto spelling = spelling_of(text)) visit(*spelling);
    };
    if (is_list(cell)) return for_each_item(cell, take);
    if (is_quantity(cell) || (separator_.empty() && holds == Holds::kOne)) return take(cell);
    if (holds == Holds::kSeveral && cell.starts_with('[') && cell.ends_with(']')) {
      cell = cell.substr(1, cell.size() - 2);
      // NumPy prints an array without commas.
      const char* between = cell.find(',') < cell.size() ? "," : " ";
      return split(cell, between, [&](std::string_view text) { take(unquoted(text)); });
    }
    if (!separator_.empty()) return split(cell, separator_, take);
    words_.split_words(cell);
    for (size_t i = 0; i < words_.size(); ++i) take(words_[i]);
  }

 private:
  template <class Take>
  static void split(std::string_view cell, const std::string& separator, Take take) {
    for (const absl::string_view part :
         absl::StrSplit(absl::string_view(cell.data(), cell.size()), separator)) {
      take(trim({part.data(), part.size()}));
    }
  }
  static std::string_view unquoted(std::string_view text) {
    const bool is_quoted =
        text.size() > 1 && text[0] == text.back() && (text[0] == '"' || text[0] == '\'');
    return is_quoted ? text.substr(1, text.size() - 2) : text;
  }

  Missing missing_;
  bool lowercase_;
  std::string separator_;
  char delimiter_ = ',';
  Tokens words_;
  NumberText number_text_{};
  std::string lowered_;
};

}  // namespace troupe
