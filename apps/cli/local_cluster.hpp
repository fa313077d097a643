#pragma once

#include <atomic>

#include "runtime/host/child_process.hpp"
#include "runtime/net/link.hpp"
#include "runtime/supervision/restart_policy.hpp"

namespace troupe::cli {

/// A master, shards and workers, as processes on this machine. None outlives this object or this
/// process.
class LocalCluster {
 public:
  using Words = std::vector<std::string>;

  struct Shape {
    uint32_t shards;
    uint32_t workers;
    /// Flags of `troupe node`.
    Words for_all;
    Words for_master;
    Words for_shards;
    Words for_workers;
    std::optional<Address> listen = {};
    /// Whether the job can outlive its master and its shards.
    bool keeps_state = false;
  };

  /// A node that `transport` finds silent is taken for frozen.
  LocalCluster(const Shape& shape, Transport& transport, const Clock& clock);
  LocalCluster(const LocalCluster&) = delete;
  LocalCluster& operator=(const LocalCluster&) = delete;
  ~LocalCluster();

  const Address& master() const { return master_; }
  /// Kills nodes that are frozen, and starts again those that have ended. Throws if too many have,
  /// or one that the job cannot outlive. Call it several times a second.
  void supervise();
  /// The first half of that. Returns whether the master is running.
  bool watch();
  uint32_t restarts() const { return restarts_; }

 private:
  struct Node {
    std::string name;
    Words words;
    bool replaceable = false;
    std::unique_ptr<ChildProcess> process = {};
    Time started = {};
    /// Times that it has ended with an error of its own.
    uint32_t refusals = 0;
    /// Once it has said.
    std::optional<Address> address = {};
    /// Carries only heartbeats.
    std::shared_ptr<Link> link = {};
    std::shared_ptr<std::atomic<bool>> silent = {};
  };

  void add(std::string name, bool replaceable, std::initializer_list<Words> parts);
  void start(Node& node);
  void watch(Node& node);

  Transport& transport_;
  const Clock& clock_;
  std::vector<Node> nodes_;
  RestartPolicy policy_;
  Address master_;
  uint32_t restarts_ = 0;
};

}  // namespace troupe::cli
