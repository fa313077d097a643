#pragma once

// This folder fuzzes troupe's parsers. The same targets run under libFuzzer and, briefly, in the
// ordinary tests. Whatever its input, a parser either succeeds or throws an Error.

#include <functional>
#include <map>
#include <string>

namespace troupe::test {

struct FuzzTarget {
  /// A valid input, from which fuzzing starts.
  std::string sample;
  /// Parses an input. It may throw an Error, but any other exception or a crash is a bug.
  std::function<void(const std::string&)> read;
};

/// Returns a target, by name, for each of troupe's own parsers.
const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace troupe::test
