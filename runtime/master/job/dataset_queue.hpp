#pragma once

#include <map>
#include <set>

#include "messages/dataset.pb.h"
#include "runtime/base/interval_set.hpp"
#include "runtime/host/clock.hpp"

namespace troupe {

/// A master's account of a dataset that clients read pass by pass. Not thread-safe.
class DatasetQueue {
 public:
  using Client = uint64_t;
  static constexpr uint32_t kAttempts = 3;

  /// No task is handed out before `opens_at`, so that after a restart of the master, clients have
  /// time to say which tasks they hold.
  DatasetQueue(pb::Dataset dataset, Time opens_at);

  /// Takes in what a client has finished and holds, and gives it a task if it wants one. Once a
  /// task has failed kAttempts times, every call throws until a client opens the dataset anew.
  pb::DatasetNews hear(Client client, const pb::DatasetCall& call, Time now);
  /// Removes a client, and frees its unfinished tasks for the others.
  void leave(Client client);

  bool has_clients() const { return !clients_.empty(); }
  uint64_t fingerprint() const { return dataset_.fingerprint(); }
  /// A number that rises whenever the result of `save` changes.
  uint64_t revision() const { return (uint64_t{dataset_.pass()} << 32) + finished_count_; }
  pb::Dataset save() const;

 private:
  void begin_pass(uint32_t pass);
  void finish(const pb::Dataset& from);
  void hold(Client client, const pb::DatasetCall& call);

  pb::Dataset dataset_;
  Time opens_at_;
  IntervalSet finished_;
  uint32_t finished_count_ = 0;
  /// The tasks that are neither finished nor held by a client.
  std::set<uint32_t> free_;
  std::map<Client, std::set<uint32_t>> clients_;
  std::map<uint32_t, uint32_t> failures_;
  std::string failure_;
};

}  // namespace troupe
