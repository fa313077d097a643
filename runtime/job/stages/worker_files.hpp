#pragma once

// Files that a worker brings to every job, and that others may not be able to see.

#include <map>
#include <set>

#include "messages/cluster.pb.h"
#include "runtime/base/ids.hpp"
#include "runtime/data/input/split.hpp"

namespace troupe {

/// On the worker: cuts its files into tasks for `job`. A file's fingerprint follows from its path,
/// its size and both its ends, so a worker that comes back is known to bring the same file, and two
/// machines' files of one name are told apart.
pb::Prepared bring_files(const Host& host, const pb::Job& job, const Paths& train,
                         const Paths& test);

/// On the master: who can read which of them. Not thread-safe.
class WorkerFiles {
 public:
  /// Adds to `tasks` those of `brought` that it lacks, and returns how many files that was.
  size_t add(NodeId node, const Tasks& brought, Tasks& tasks);
  void forget(NodeId node) { held_.erase(node); }
  bool may_read(NodeId node, const pb::Task& task) const;
  bool has_reader(const pb::Task& task) const;

  /// Puts brought tasks in an order that does not depend on who joined first.
  static void sort(Tasks& tasks);

 private:
  std::map<NodeId, std::set<uint64_t>> held_;
};

}  // namespace troupe
