#pragma once

#include <functional>
#include <map>
#include <string>

namespace troupe::test {

struct FuzzTarget {
  /// An input that it takes.
  std::string sample;
  /// It may throw an Error. Anything else is a finding.
  std::function<void(const std::string&)> read;
};

/// One for each parser that troupe has of its own.
const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace troupe::test
