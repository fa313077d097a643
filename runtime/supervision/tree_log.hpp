#pragma once

#include <mutex>
#include <string>

#include "messages/cluster.pb.h"

namespace troupe {

/// A node's supervision tree, with how often each child has failed and why. Thread-safe.
class TreeLog {
 public:
  void add(const std::string& supervisor, const std::string& child) {
    const std::lock_guard lock(mutex_);
    entry(supervisor, child);
  }

  void note_failure(const std::string& supervisor, const std::string& child,
                    const std::string& why) {
    constexpr size_t kMaxBytes = 1024;
    const std::lock_guard lock(mutex_);
    pb::Supervised& own = entry(supervisor, child);
    own.set_restarts(own.restarts() + 1);
    own.set_last_failure(why.substr(0, kMaxBytes));
  }

  void describe(pb::Vitals& vitals) const {
    const std::lock_guard lock(mutex_);
    *vitals.mutable_tree() = tree_;
  }

 private:
  pb::Supervised& entry(const std::string& supervisor, const std::string& child) {
    for (pb::Supervised& known : tree_) {
      if (known.supervisor() == supervisor && known.name() == child) return known;
    }
    pb::Supervised& added = *tree_.Add();
    added.set_supervisor(supervisor);
    added.set_name(child);
    return added;
  }

  mutable std::mutex mutex_;
  google::protobuf::RepeatedPtrField<pb::Supervised> tree_;
};

}  // namespace troupe
