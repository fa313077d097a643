#pragma once

#include <cstdint>
#include <tuple>

namespace troupe {

/// A task's position in the list of its stage's tasks.
enum class TaskId : uint32_t {};

enum class PartitionId : uint32_t {};

/// A node's id, which is a random number that each process draws when it starts.
enum class NodeId : uint64_t {};

/// Identifies a run: a group of consecutive batches that is handed out, pushed and de-duplicated as
/// one unit.
struct RunId {  // NOLINT(*-member-init)
  /// Passes count from 1.
  uint32_t pass;
  TaskId task;
  uint32_t index;
  /// `hash` and `records` describe the run, but are not part of its identity. `hash` is a hash of
  /// the run's records, and is set only if a pipe command printed them.
  uint64_t hash = 0;
  uint32_t records = 0;

  bool operator<(const RunId& other) const {
    return std::tie(pass, task, index) < std::tie(other.pass, other.task, other.index);
  }
};

constexpr uint32_t number(TaskId id) { return static_cast<uint32_t>(id); }
constexpr uint64_t number(NodeId id) { return static_cast<uint64_t>(id); }
constexpr uint32_t number(PartitionId id) { return static_cast<uint32_t>(id); }

/// Returns whether epoch `a` came before epoch `b`. The epochs of one ledger share their high 32
/// bits. Epochs of different ledgers have no order, so the result for them is false.
constexpr bool is_earlier_epoch(uint64_t a, uint64_t b) { return a >> 32 == b >> 32 && a < b; }

}  // namespace troupe
