#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace troupe {

/// Reads dates and timestamps in the usual spellings. Not thread-safe.
class TimeReader {
 public:
  /// `day_first` says whether 01/02/2024 is the first of February.
  explicit TimeReader(bool day_first) : day_first_(day_first) {}

  /// Returns the seconds since 1970 of a date that is written as text, with or without a time of
  /// day. A time with no zone is taken as UTC, and one with no date as on the first day.
  std::optional<double> read_date(std::string_view cell);
  /// Also accepts a Unix timestamp in seconds, milliseconds, microseconds or nanoseconds, and a
  /// date such as 20240131.
  std::optional<double> read(std::string_view cell);

 private:
  bool day_first_;
  /// The spelling that matched last, which is tried first.
  size_t last_ = 0;
};

/// Whether a number, read as `TimeReader::read` does, is a time in the decades around ours.
bool is_plausible_time(std::string_view cell);

/// What is appended to a time column's name for each of the numbers that it gives.
inline constexpr std::array<std::string_view, 5> kTimeParts{"", ".hour", ".weekday", ".day",
                                                            ".month"};
/// Returns the numbers that kTimeParts names, in UTC. Monday is weekday 0.
std::array<double, kTimeParts.size()> parts_of_time(double seconds);

}  // namespace troupe
