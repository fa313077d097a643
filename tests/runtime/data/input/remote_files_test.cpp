#include "runtime/data/input/remote_files.hpp"

#include <cmath>

#include "runtime/data/input/braces.hpp"
#include "runtime/data/input/retry_schedule.hpp"
#include "tests/fixtures/checks.hpp"

namespace troupe::test {

TEST_CASE("a remote listing leaves out saved models and Hadoop's unfinished files") {
  const auto files_of = [](const std::string& path) {
    std::string paths;
    for (const pb::Task& file :
         parse_listing("s:d/1.csv\ns:d/2.csv._COPYING_\ns:d/__model__\ns:d/history.csv\n"
                       "s:d/_temporary/0/3.csv\ns:d/m/__model__\ns:d/m/history.csv\n"
                       "s:d/report.html\ns:d/m/scores.csv\ns:d/more/history.csv\n",
                       path)) {
      paths += file.path() + ' ';
    }
    return paths;
  };
  for (const char* path : {"s:d", "s:d/", "s:d/*"})
    CHECK(files_of(path) == "s:d/1.csv s:d/more/history.csv ");
  CHECK(files_of("s:d/*/h*.csv") == "s:d/more/history.csv ");
}

TEST_CASE("remote braces expand as they do in a local glob") {
  using Patterns = std::vector<std::string>;
  CHECK(expand_braces("d{1,2}/{a,b{,c}}") ==
        Patterns{"d1/a", "d1/b", "d1/bc", "d2/a", "d2/b", "d2/bc"});
  for (const char* plain : {"a,b", "a{b,c", "a}b", "a\\{b,c}"})
    CHECK(expand_braces(plain) == Patterns{plain});
  std::string many;
  for (int i = 0; i < 11; ++i) many += "{a,b}";
  CHECK(error_of([&] { expand_braces(many); }) == Has{"more than 1024 paths"});
}

TEST_CASE("a remote command is tried again with growing pauses until its time is up") {
  RetrySchedule schedule;
  const auto pauses_for = [&](Seconds limit, Seconds each_attempt) {
    schedule.note_progress();
    std::vector<double> pauses;
    for (Time now; const auto pause = schedule.pause_after_failure(now, limit);) {
      pauses.push_back(std::round(pause->count() * 10) / 10);
      now += std::chrono::duration_cast<Time::duration>(each_attempt);
    }
    return pauses;
  };
  CHECK(pauses_for(Seconds(60), Seconds(0)) ==
        std::vector{0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 20.0, 14.5});
  CHECK(pauses_for(Seconds(600), Seconds(100)).size() == 6);
  CHECK(pauses_for(Seconds(0), Seconds(0)) == std::vector{0.1, 0.2, 0.4});
}

}  // namespace troupe::test
