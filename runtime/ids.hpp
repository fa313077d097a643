#pragma once

#include <compare>
#include <cstdint>

namespace troupe {

/// A task's place in its stage's list.
enum class TaskId : uint32_t {};

enum class PartitionId : uint32_t {};

/// Drawn anew by each process.
enum class NodeId : uint64_t {};

/// The name of a run: the unit that is handed out, pushed and de-duplicated.
struct RunId {
  uint32_t pass;  ///< From 1.
  TaskId task;
  uint32_t index;

  auto operator<=>(const RunId&) const = default;  // NOLINT(modernize-use-nullptr)
};

constexpr uint32_t number(TaskId id) { return static_cast<uint32_t>(id); }
constexpr uint64_t number(NodeId id) { return static_cast<uint64_t>(id); }
constexpr uint32_t number(PartitionId id) { return static_cast<uint32_t>(id); }

}  // namespace troupe
