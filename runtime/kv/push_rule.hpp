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

}  // namespace troupe
