#pragma once

#include <absl/container/flat_hash_set.h>

#include <cmath>
#include <limits>

#include "messages/job.pb.h"
#include "runtime/data/formats/column_names.hpp"
#include "runtime/data/formats/times.hpp"

namespace troupe {

/// Gathers statistics of one column of a sample, and guesses the column's kind from them and from
/// its name. docs/tables.md has the rules.
class ColumnStats {
 public:
  /// `list_separator` may be empty.
  ColumnStats(std::string name, std::string list_separator);

  void add(std::string_view cell, char delimiter);
  /// Returns the column with its kind. A column that may hold either quantities or codes is marked
  /// `also_categorical`. `rows_in_all` is the size of the data that was sampled.
  pb::Column guess(uint64_t rows_in_all) const;
  /// Returns a warning if the guess is likely to lose something.
  std::optional<std::string> doubt(const pb::Column& guessed) const;

  const std::string& name() const { return name_; }
  /// Whether the column's name is of the same sort as its cells, as when a file has no header.
  bool name_could_be_cell() const;
  bool is_constant() const { return distinct_.size() <= 1; }

  /// How many cells are dates only if the day comes before the month, or only if it comes after.
  size_t only_day_first() const { return dates_ - month_first_dates_; }
  size_t only_month_first() const { return dates_ - day_first_dates_; }
  /// Whether some date would be a different one if the day and the month were swapped.
  bool has_ambiguous_dates() const { return has_ambiguous_dates_; }

 private:
  void add_number(std::string_view cell, double value);
  void add_list(std::string_view list);
  void add_text(std::string_view cell);
  /// Whether `count` is at least nine tenths of the cells that have a value. The others are then
  /// mistakes, which parsing should report.
  bool is_most(size_t count) const { return count * 10 >= filled_ * 9; }
  bool is_unique() const;
  pb::Column::Kind kind_of_text() const;
  pb::Column::Kind kind_of_numbers(uint64_t rows_in_all) const;

  std::string name_;
  NameHint hint_;
  std::string list_separator_;
  absl::flat_hash_set<uint64_t> distinct_;
  size_t filled_ = 0;
  /// The cells such as "none" or "-", which are missing values only in a column of numbers.
  size_t vague_ = 0;
  bool has_lists_ = false;
  /// Whether some list has a number with a fraction, which is more likely a quantity than an id.
  bool lists_fractions_ = false;

  size_t numbers_ = 0;
  size_t timestamps_ = 0;
  double lowest_ = std::numeric_limits<double>::infinity();
  double highest_ = -std::numeric_limits<double>::infinity();
  bool has_fractions_ = false;
  bool has_leading_zeros_ = false;

  TimeReader month_first_{false};
  TimeReader day_first_{true};
  size_t dates_ = 0;
  size_t month_first_dates_ = 0;
  size_t day_first_dates_ = 0;
  bool has_ambiguous_dates_ = false;

  /// The cells that have a space, and those that have several words.
  size_t phrases_ = 0;
  size_t sentences_ = 0;
  size_t with_bars_ = 0;
  /// The cells such as "$3" or "1,000.5", and the first of them.
  size_t formatted_ = 0;
  std::string first_formatted_;
};

}  // namespace troupe
