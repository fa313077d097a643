#pragma once

// A worker can bring files of its own to every job. Other nodes may be unable to see those files,
// so their tasks go only to workers that have them.

#include <map>
#include <set>

#include "messages/cluster.pb.h"
#include "runtime/base/ids.hpp"
#include "runtime/data/input/split.hpp"

namespace troupe {

/// Cuts a worker's own files into tasks for `job`, and runs on that worker. Each task gets its
/// file's fingerprint, which is a hash of the path, the size, and the first and last bytes. So a
/// worker that rejoins is known to bring the same file, and different files with the same name on
/// two machines are told apart.
pb::Prepared bring_files(const Host& host, const pb::Job& job, const Paths& train,
                         const Paths& test);

/// The master's record of which nodes can read which of the workers' own files. Not thread-safe.
class WorkerFiles {
 public:
  /// Notes that `node` can read the `brought` tasks, and appends to `tasks` those that it lacks.
  /// Returns the number of files that were added.
  size_t add(NodeId node, const Tasks& brought, Tasks& tasks);
  void forget(NodeId node) { held_.erase(node); }
  bool may_read(NodeId node, const pb::Task& task) const;
  bool has_reader(const pb::Task& task) const;

  /// Sorts the tasks that workers brought into an order that does not depend on which worker joined
  /// first.
  static void sort(Tasks& tasks);

 private:
  std::map<NodeId, std::set<uint64_t>> held_;
};

}  // namespace troupe
