#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>

namespace troupe {

/// What a push does to one row of a key-value table. `row` holds the row's values followed by its
/// state. A server calls the rule for each pushed id in order, one call at a time. If the rule
/// throws, the client gets the exception's message, and the rows before that one stay changed.
using PushRule =
    std::function<void(uint64_t id, std::span<float> row, std::span<const float> pushed)>;

using PushRules = std::map<std::string, PushRule>;

/// Callbacks for rows that the server's own program keeps, in tables whose rule is "hosted". Such
/// rows are not saved in the journal's snapshots. A server makes one call at a time. If a callback
/// throws, the client gets the exception's message.
struct HostedRows {
  using Ids = std::span<const uint64_t>;
  std::function<void(const std::string& table, Ids ids, std::span<float> rows)> pull = {};
  std::function<void(const std::string& table, Ids ids, std::span<const float> rows)> push = {};
};

}  // namespace troupe
