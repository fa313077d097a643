#include "runtime/data/input/braces.hpp"

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

constexpr size_t kMaxExpansions = 1024;

/// Returns the positions of the first opening brace, of the commas that belong to it, and of its
/// partner. Returns none if there is no such pair.
std::vector<size_t> first_brace_group(const std::string& pattern) {
  std::vector<size_t> cuts;
  size_t depth = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char letter = pattern[i];
    if (letter == '\\') ++i;
    if (letter == '{') ++depth;
    if (depth == 1 && (letter == '{' || letter == ',' || letter == '}')) cuts.push_back(i);
    if (letter == '}' && depth > 0 && --depth == 0) return cuts;
  }
  return {};
}

}  // namespace

std::vector<std::string> expand_braces(const std::string& pattern) {
  std::vector<std::string> done;
  std::vector<std::string> open{pattern};
  while (!open.empty()) {
    const std::string next = std::move(open.back());
    open.pop_back();
    const std::vector<size_t> cuts = first_brace_group(next);
    if (cuts.empty()) done.push_back(next);
    for (size_t i = cuts.size(); i > 1; --i) {
      const size_t start = cuts[i - 2] + 1;
      open.push_back(next.substr(0, cuts.front()) + next.substr(start, cuts[i - 1] - start) +
                     next.substr(cuts.back() + 1));
      if (done.size() + open.size() <= kMaxExpansions) continue;
      throw UsageError("{}: its braces stand for more than {} paths\n  use * for some of them",
                       pattern, kMaxExpansions);
    }
  }
  return done;
}

}  // namespace troupe
