#include "runtime/data/formats/times.hpp"

#include <absl/time/time.h>

#include <algorithm>
#include <string>
#include <vector>

#include "runtime/base/parse_numbers.hpp"

namespace troupe {
namespace {

std::vector<std::string> list_spellings(bool day_first) {
  std::vector<std::string> all{"%E4Y-%m", "%H:%M", "%H:%M:%E*S"};
  for (const std::string date :
       {"%E4Y-%m-%d", "%E4Y/%m/%d", "%d.%m.%E4Y", day_first ? "%d/%m/%E4Y" : "%m/%d/%E4Y",
        day_first ? "%d-%m-%E4Y" : "%m-%d-%E4Y", "%d-%b-%E4Y", "%d %b %E4Y", "%b %d, %E4Y"}) {
    for (const char* time :
         {"", " %H:%M:%E*S", "%ET%H:%M:%E*S", "%ET%H:%M:%E*S%Ez", " %H:%M:%E*S %Ez",
          " %H:%M:%E*S UTC", " %H:%M", "%ET%H:%M", " %I:%M:%S %p", " %I:%M %p"}) {
      all.push_back(date + time);
    }
  }
  return all;
}

std::optional<double> parse_time(const std::string& spelling, std::string_view cell) {
  absl::Time time;
  if (!absl::ParseTime(spelling, {cell.data(), cell.size()}, &time, nullptr)) return std::nullopt;
  return absl::ToDoubleSeconds(time - absl::UnixEpoch());
}

std::optional<double> time_in_number(std::string_view cell) {
  if (const auto date = cell.size() == 8 ? parse_time("%E4Y%m%d", cell) : std::nullopt) return date;
  auto number = parse_number<double>(cell);
  // No time in seconds is this large, so it must be in a smaller unit.
  for (int unit = 0; number && std::abs(*number) >= 1e11; ++unit) {
    if (unit == 3) return std::nullopt;
    *number /= 1000;
  }
  return number;
}

}  // namespace

std::optional<double> TimeReader::read_date(std::string_view cell) {
  static const std::array kSpellings{list_spellings(false), list_spellings(true)};
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_separator = [](char c) { return c == '-' || c == '/' || c == '.' || c == ' '; };
  // Most cells that are not dates fail this test, which is much quicker than trying the spellings.
  const auto digits = std::ranges::count_if(cell, is_digit);
  const bool may_be_date =
      digits >= 5 && std::ranges::count_if(cell.substr(0, 13), is_separator) >= 2;
  const bool may_be_month = digits == 6 && cell.size() == 7 && cell[4] == '-';
  const bool may_be_time_of_day = digits >= 3 && cell.find(':') < 3;
  if (cell.size() > 40 || !(may_be_date || may_be_month || may_be_time_of_day)) return std::nullopt;
  const std::vector<std::string>& spellings = kSpellings[day_first_ ? 1 : 0];
  for (size_t tried = 0; tried < spellings.size();
       ++tried, last_ = (last_ + 1) % spellings.size()) {
    if (const auto seconds = parse_time(spellings[last_], cell)) return seconds;
  }
  return std::nullopt;
}

std::optional<double> TimeReader::read(std::string_view cell) {
  const auto seconds = time_in_number(cell);
  return seconds ? seconds : read_date(cell);
}

bool is_plausible_time(std::string_view cell) {
  constexpr double kYear1900 = -2.21e9;
  constexpr double kYear1990 = 6.3e8;
  constexpr double kYear2050 = 2.53e9;
  if (cell.size() < 8) return false;
  const bool is_date = cell.size() == 8;
  const auto seconds = is_date ? parse_time("%E4Y%m%d", cell) : time_in_number(cell);
  return seconds && *seconds >= (is_date ? kYear1900 : kYear1990) && *seconds <= kYear2050;
}

std::array<double, kTimeParts.size()> parts_of_time(double seconds) {
  const auto civil = absl::CivilSecond(1970) + static_cast<int64_t>(std::floor(seconds));
  return {seconds, static_cast<double>(civil.hour()),
          static_cast<double>(static_cast<int>(absl::GetWeekday(civil))),
          static_cast<double>(civil.day()), static_cast<double>(civil.month())};
}

}  // namespace troupe
