#include "runtime/data/formats/column_stats.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/data/formats/cell_row.hpp"
#include "runtime/data/formats/csv_cells.hpp"

namespace troupe {
namespace {

/// In fewer cells than this, even real categories may happen not to repeat.
constexpr size_t kEnoughToRepeat = 50;

/// Whether `cell` looks like a number with separators, a currency or a unit, such as 1,000.5 or $3
/// or 12 kg.
bool is_formatted_number(std::string_view cell) {
  // Spreadsheets separate thousands with the two kinds of no-break space too.
  const std::string spaced =
      absl::StrReplaceAll({cell.data(), cell.size()}, {{"\u00a0", " "}, {"\u202f", " "}});
  cell = spaced;
  for (const std::string_view prefix : {"-", "$", "€", "£"}) {
    if (cell.starts_with(prefix)) cell.remove_prefix(prefix.size());
  }
  const size_t end = std::min(cell.find_first_not_of("0123456789,.' %"), cell.size());
  return end > 0 && absl::ascii_isdigit(cell[0]) && std::ranges::count(cell, '.') < 3 &&
         (end == cell.size() || (cell[end - 1] == ' ' && cell.size() - end <= 4));
}

}  // namespace

ColumnStats::ColumnStats(std::string name, std::string list_separator)
    : name_(std::move(name)),
      hint_(hint_of_name(name_)),
      list_separator_(std::move(list_separator)) {}

void ColumnStats::add(std::string_view cell, char delimiter) {
  if (is_list(cell)) return add_list(cell);
  if (is_missing(cell, Missing::kNumber)) {
    vague_ += is_missing(cell, Missing::kCategory) ? 0 : 1;
    return;
  }
  ++filled_;
  cell = without_zero_fraction(cell, delimiter);
  distinct_.insert(stable_hash(cell));
  has_lists_ |= !list_separator_.empty() && cell.find(list_separator_) < cell.size();
  float infinite = 0;
  if (const auto value = number_in(cell, delimiter)) {
    add_number(cell, *value);
  } else if (absl::SimpleAtof({cell.data(), cell.size()}, &infinite)) {
    // A word such as "inf" counts as a number here, so that parsing later reports it as an error.
    ++numbers_;
  } else {
    add_text(cell);
  }
}

void ColumnStats::add_number(std::string_view cell, double value) {
  ++numbers_;
  lowest_ = std::min(lowest_, value);
  highest_ = std::max(highest_, value);
  has_fractions_ |= value != std::floor(value);
  has_leading_zeros_ |= cell.size() > 1 && cell[0] == '0' && absl::ascii_isdigit(cell[1]);
  // One cell that is not a timestamp settles the matter, which saves trying the others.
  if (timestamps_ + 1 == numbers_ && value > 1e7 && is_plausible_time(cell)) ++timestamps_;
}

void ColumnStats::add_list(std::string_view list) {
  ++filled_;
  distinct_.insert(stable_hash(list));
  has_lists_ = true;
  for_each_item(list, [&](std::string_view item) {
    const double number = number_in(item, ',').value_or(0);
    lists_fractions_ |= number != std::floor(number);
  });
}

bool ColumnStats::name_could_be_cell() const {
  if (filled_ == 0) return false;
  if (is_most(numbers_))
    return number_in(name_, ';').has_value() || is_missing(name_, Missing::kCategory);
  if (is_most(dates_))
    return TimeReader(false).read_date(name_) || TimeReader(true).read_date(name_);
  return distinct_.contains(stable_hash(name_)) ||
         (2 * sentences_ > filled_ && std::ranges::count(name_, ' ') >= 3);
}

void ColumnStats::add_text(std::string_view cell) {
  // Dates are slow to try, so a column that has shown many other cells is not tried further.
  if (filled_ - dates_ < kEnoughToRepeat || 2 * dates_ > filled_) {
    const auto one = month_first_.read_date(cell);
    const auto other = day_first_.read_date(cell);
    month_first_dates_ += one ? 1 : 0;
    day_first_dates_ += other ? 1 : 0;
    has_ambiguous_dates_ |= one && other && one != other;
    if (one || other) return void(++dates_);
  }
  const auto spaces = std::ranges::count(cell, ' ');
  phrases_ += spaces > 0 ? 1 : 0;
  sentences_ += spaces >= 3 ? 1 : 0;
  with_bars_ += cell.find('|') < cell.size() ? 1 : 0;
  if (cell.size() < 32 && is_formatted_number(cell) && formatted_++ == 0) first_formatted_ = cell;
}

bool ColumnStats::is_unique() const {
  return distinct_.size() == filled_ &&
         filled_ >= (hint_ == NameHint::kRowNumber ? 2 : kEnoughToRepeat);
}

pb::Column::Kind ColumnStats::kind_of_text() const {
  if (is_most(numbers_ + formatted_) && hint_ != NameHint::kCode) return pb::Column::CATEGORICAL;
  const bool varies = 2 * distinct_.size() > filled_;
  if (varies && (2 * sentences_ > filled_ || (is_unique() && phrases_ > 0)))
    return pb::Column::TEXT;
  return is_unique() && with_bars_ == 0 ? pb::Column::IGNORED : pb::Column::CATEGORICAL;
}

pb::Column::Kind ColumnStats::kind_of_numbers(uint64_t rows_in_all) const {
  const bool is_named_code = hint_ == NameHint::kCode || hint_ == NameHint::kRowNumber;
  if (has_fractions_) {
    return timestamps_ == numbers_ && hint_ == NameHint::kQuantity ? pb::Column::TIME
                                                                   : pb::Column::NUMERIC;
  }
  const auto code = is_unique() ? pb::Column::IGNORED : pb::Column::CATEGORICAL;
  if (is_named_code) return code;
  if (timestamps_ == numbers_) return pb::Column::TIME;
  if (hint_ == NameHint::kQuantity) return pb::Column::NUMERIC;
  if (has_leading_zeros_ || highest_ >= 1e15) return code;
  // Row numbers start near 0, and leave few gaps even after a test set has been split off.
  const auto rows = static_cast<double>(rows_in_all);
  const bool counts_rows = is_unique() && lowest_ >= 0 &&
                           lowest_ <= 10 * rows / static_cast<double>(filled_) &&
                           highest_ <= 1.5 * rows;
  return counts_rows ? pb::Column::IGNORED : pb::Column::NUMERIC;
}

pb::Column ColumnStats::guess(uint64_t rows_in_all) const {
  pb::Column column;
  column.set_name(name_);
  if (name_.starts_with("Unnamed: ")) {
    column.set_kind(pb::Column::IGNORED);
  } else if (filled_ == 0 || has_lists_) {
    column.set_kind(pb::Column::CATEGORICAL);
  } else if (is_most(dates_)) {
    column.set_kind(pb::Column::TIME);
  } else {
    column.set_kind(is_most(numbers_) ? kind_of_numbers(rows_in_all) : kind_of_text());
  }
  const bool repeats = distinct_.size() > 2 && distinct_.size() * 20 < filled_ * 19;
  const bool may_be_codes =
      column.kind() == pb::Column::NUMERIC && !has_fractions_ && hint_ != NameHint::kQuantity;
  if (repeats && (may_be_codes || column.kind() == pb::Column::TIME))
    column.set_also_categorical(true);
  return column;
}

std::optional<std::string> ColumnStats::doubt(const pb::Column& guessed) const {
  if (lists_fractions_) {
    return fmt::format(
        "column {} holds lists of fractions, and each is taken as a category\n  if they are "
        "quantities, give each place of the list a column of its own",
        quote(name_));
  }
  if (guessed.kind() != pb::Column::CATEGORICAL || has_lists_) return std::nullopt;
  if (filled_ + vague_ == 0) {
    return fmt::format(
        "column {} is taken as categories, because it is empty in all the rows that were sampled\n"
        "  if it holds quantities, pass --numeric",
        quote(name_));
  }
  if (formatted_ > 0 && !is_most(numbers_) && is_most(numbers_ + formatted_)) {
    return fmt::format(
        "column {} is taken as categories, because {} is not a plain number\n  if it holds "
        "quantities, write them without units or separators",
        quote(name_), quote(first_formatted_));
  }
  if (4 * with_bars_ <= filled_) return std::nullopt;
  return fmt::format(
      "column {} seems to hold lists, and each whole cell is taken as one category\n  pass "
      "--list-separator '|'",
      quote(name_));
}

}  // namespace troupe
