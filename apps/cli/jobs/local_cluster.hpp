#pragma once

#include <atomic>

#include "runtime/host/child_process.hpp"
#include "runtime/net/link.hpp"
#include "runtime/supervision/restart_policy.hpp"

namespace troupe::cli {

/// A master, shards and workers, or some of them, as processes on this machine. None outlives this
/// object or this process.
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
    /// Under a scheduler: the one shard or worker that is here, counted through both.
    std::optional<uint32_t> only = {};
    /// Set if the master is another rank's.
    std::optional<Address> others_master = {};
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
  /// Its last part: once a second, tells the master of the restarts.
  void report();
  /// For a rank with no master: whether its node's work is over. Throws if the master has long been
  /// out of reach.
  bool has_stopped();
  /// Ends the nodes of the other ranks.
  void stop_others();

 private:
  struct Node {
    std::string name;
    Words words;
    bool replaceable = false;
    std::unique_ptr<ChildProcess> process = {};
    Time started = {};
    /// Times that it has ended with an error of its own.
    uint32_t refusals = 0;
    uint32_t restarts = 0;
    std::string last_fate = {};
    /// Once it has said.
    std::optional<Address> address = {};
    /// Carries only heartbeats.
    std::shared_ptr<Link> link = {};
    std::shared_ptr<std::atomic<bool>> silent = {};
  };

  void start_master(const Shape& shape);
  void add(std::string name, bool replaceable, std::initializer_list<Words> parts);
  void start(Node& node);
  void watch(Node& node);

  Transport& transport_;
  const Clock& clock_;
  std::vector<Node> nodes_;
  std::optional<RestartPolicy> policy_;
  Address master_;
  uint32_t restarts_ = 0;

  /// What has come over the link that the master gets reports on.
  struct Heard {
    std::atomic<Time> last;
    std::atomic<bool> exit = false;
  };
  std::shared_ptr<Link> master_link_;
  std::shared_ptr<Heard> heard_ = std::make_shared<Heard>();
  Time next_report_;
};

}  // namespace troupe::cli
