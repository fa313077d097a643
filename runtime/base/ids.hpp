#pragma once

#include <cstdint>
#include <tuple>

namespace troupe {

/// A task's place in its stage's list.
enum class TaskId : uint32_t {};

enum class PartitionId : uint32_t {};

/// Drawn anew by each process.
enum class NodeId : uint64_t {};

/// The name of a run: the unit that is handed out, pushed and de-duplicated.
struct RunId {    // NOLINT(*-member-init)
  uint32_t pass;  ///< From 1.
  TaskId task;
  uint32_t index;
  /// These are no part of the name. The hash is of its records, if a pipe command printed them.
  uint64_t hash = 0;
  uint32_t records = 0;

  bool operator<(const RunId& other) const {
    return std::tie(pass, task, index) < std::tie(other.pass, other.task, other.index);
  }
};

constexpr uint32_t number(TaskId id) { return static_cast<uint32_t>(id); }
constexpr uint64_t number(NodeId id) { return static_cast<uint64_t>(id); }
constexpr uint32_t number(PartitionId id) { return static_cast<uint32_t>(id); }

/// The epochs of one ledger share their high half. Those of two have no order.
constexpr bool is_earlier_epoch(uint64_t a, uint64_t b) { return a >> 32 == b >> 32 && a < b; }

}  // namespace troupe
