#include "runtime/data/input/remote_files.hpp"

#include "tests/fixtures/checks.hpp"

namespace troupe::test {

TEST_CASE("a remote listing leaves out saved models and Hadoop's unfinished files") {
  const auto files_of = [](const std::string& path) {
    std::string paths;
    for (const pb::Task& file :
         parse_listing("s:d/1.csv\ns:d/2.csv._COPYING_\ns:d/__model__\ns:d/history.csv\n"
                       "s:d/_temporary/0/3.csv\ns:d/m/__model__\ns:d/m/history.csv\n"
                       "s:d/m/scores.csv\ns:d/more/history.csv\n",
                       path)) {
      paths += file.path() + ' ';
    }
    return paths;
  };
  for (const char* path : {"s:d", "s:d/", "s:d/*"})
    CHECK(files_of(path) == "s:d/1.csv s:d/more/history.csv ");
  CHECK(files_of("s:d/*/h*.csv") == "s:d/more/history.csv ");
}

}  // namespace troupe::test
