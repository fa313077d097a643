// These are libFuzzer's entry points. They fuzz the target that $TROUPE_FUZZ names. If that
// variable is not set, the program lists the targets and exits.

#include <spdlog/spdlog.h>

#include <filesystem>
#include <fstream>

#include "runtime/base/error.hpp"
#include "tests/fuzz/targets.hpp"

namespace {
const troupe::test::FuzzTarget* chosen_target = nullptr;
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("TROUPE_FUZZ");
  if (name == nullptr) {
    for (const auto& target : troupe::test::fuzz_targets()) fmt::print("{}\n", target.first);
    std::exit(0);
  }
  spdlog::set_level(spdlog::level::off);
  chosen_target = &troupe::test::fuzz_targets().at(name);
  const auto corpus = std::filesystem::path("corpus") / name;
  std::filesystem::create_directories(corpus);
  std::ofstream(corpus / "sample") << chosen_target->sample;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) try {
  chosen_target->read({data, size});
  return 0;
} catch (const troupe::Error&) {
  return 0;
}
// NOLINTEND(readability-identifier-naming)
