#include "runtime/data/formats/times.hpp"

#include "tests/fixtures/checks.hpp"

namespace troupe::test {

// `date -u -d '2024-03-09 14:05' +%s` prints 1709993100, and that day was a Saturday.
TEST_CASE("a time is the same in all of its usual spellings") {
  TimeReader reader(false);
  for (const char* cell : {"2024-03-09 14:05", "2024-03-09T14:05:00Z", "2024-03-09 15:05:00+01:00",
                           "2024-03-09 14:05:00.000", "2024/03/09 14:05:00", "3/9/2024 2:05 PM",
                           "09.03.2024 14:05", "9 Mar 2024 14:05", "2024-03-09 14:05:00 UTC",
                           "1709993100", "1709993100000", "1709993100000000000"}) {
    INFO(std::string(cell));
    CHECK(reader.read(cell).value_or(0) == 1709993100);
  }
  CHECK(reader.read("20240309") == reader.read("2024-03-09"));
  CHECK(reader.read("2024-03") == reader.read("2024-03-01"));
  CHECK(reader.read("14:05").value_or(0) == 14 * 3600 + 5 * 60);
  CHECK(TimeReader(true).read("09/03/2024") == reader.read("2024-03-09"));
  CHECK(parts_of_time(1709993100) == std::array<double, 5>{1709993100, 14, 5, 9, 3});
}

TEST_CASE("codes and versions are not times") {
  for (const char* cell :
       {"10.2.14", "192.168.0.1", "555-123-4567", "2024-13-01", "A-12-2024", "12345"}) {
    CHECK_FALSE(TimeReader(false).read_date(cell));
  }
  for (const char* cell : {"2024", "48151623", "250000000", "5551234567"})
    CHECK_FALSE(is_plausible_time(cell));
}

}  // namespace troupe::test
