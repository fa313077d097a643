#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>

namespace troupe {

/// What a push does to one row of a key-value table. `row` is its values and then its state. A
/// server calls it for each pushed id in order, one call at a time. If it throws, the caller gets
/// the message, and the rows before that one stay changed.
using PushRule =
    std::function<void(uint64_t id, std::span<float> row, std::span<const float> pushed)>;

using PushRules = std::map<std::string, PushRule>;

/// Rows that a server's own program keeps, for tables whose rule is "hosted". They are in no
/// journal. A server makes one call at a time, and the caller gets the message of what it throws.
struct HostedRows {
  using Ids = std::span<const uint64_t>;
  std::function<void(const std::string& table, Ids ids, std::span<float> rows)> pull = {};
  std::function<void(const std::string& table, Ids ids, std::span<const float> rows)> push = {};
};

}  // namespace troupe
