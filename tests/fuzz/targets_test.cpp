#include "tests/fuzz/targets.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/random.hpp"
#include "tests/fixtures/checks.hpp"

namespace troupe::test {

TEST_CASE("each parser takes its sample, and takes or refuses damaged copies of it") {
  spdlog::set_level(spdlog::level::off);
  for (const auto& named : fuzz_targets()) {
    const FuzzTarget& target = named.second;
    INFO(named.first);
    CHECK(error_of([&] { target.read(target.sample); }) == "no error");
    Random random{1};
    const auto place = [&] { return random.below(static_cast<uint32_t>(target.sample.size())); };
    for (int copy = 0; copy < 300; ++copy) {
      std::string bytes = target.sample;
      bytes[place()] = static_cast<char>(random.below(256));
      const std::string piece = bytes.substr(place()).substr(0, random.below(8));
      bytes.insert(place(), piece).erase(place(), 1);
      CHECK_NOTHROW(error_of([&] { target.read(bytes); }));
    }
  }
}

}  // namespace troupe::test
