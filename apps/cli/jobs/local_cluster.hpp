#pragma once

#include <atomic>

#include "runtime/host/child_process.hpp"
#include "runtime/net/link.hpp"
#include "runtime/supervision/restart_policy.hpp"

namespace troupe::cli {

/// Runs a master, shards and workers, or some of them, as processes on this machine. No process
/// outlives this object or the process that made it.
class LocalCluster {
 public:
  using Words = std::vector<std::string>;

  struct Shape {
    uint32_t shards;
    uint32_t workers;
    /// Extra flags of `troupe node`, for all nodes and for each kind of node.
    Words for_all;
    Words for_master;
    Words for_shards;
    Words for_workers;
    std::optional<Address> listen = {};
    /// Whether the job has a state folder, and so can survive the loss of its master or a shard.
    bool keeps_state = false;
    /// Under mpirun or srun, the index of the one shard or worker that this rank runs. The shards
    /// are counted first, and then the workers.
    std::optional<uint32_t> only = {};
    /// The master's address, if another rank runs the master.
    std::optional<Address> others_master = {};
  };

  /// Starts the processes. A node that `transport` finds silent is taken to be frozen.
  LocalCluster(const Shape& shape, Transport& transport, const Clock& clock);
  LocalCluster(const LocalCluster&) = delete;
  LocalCluster& operator=(const LocalCluster&) = delete;
  ~LocalCluster();

  const Address& master() const { return master_; }
  /// Kills frozen nodes, and restarts nodes that have ended. Throws if nodes have ended too often,
  /// or if the job cannot survive the loss of one. Call it several times a second.
  void supervise();
  /// Kills frozen nodes, as `supervise` does, but restarts none. Returns whether the first process
  /// is running, which is the master if this rank has it.
  bool watch();
  uint32_t restarts() const { return restarts_; }
  /// Tells the master of the processes and their restarts, at most once a second. `supervise` calls
  /// it too.
  void report();
  /// Returns whether the work of a rank that does not run the master is over. Throws if the master
  /// has been out of reach for two minutes.
  bool has_stopped();
  /// Asks the master to stop the cluster, which ends the nodes of the other ranks, and waits up to
  /// ten seconds for the master to exit.
  void stop_others();

 private:
  struct Node {
    std::string name;
    Words words;
    bool replaceable = false;
    std::unique_ptr<ChildProcess> process = {};
    Time started = {};
    /// How many times the process has exited by itself with an error status.
    uint32_t error_exits = 0;
    uint32_t restarts = 0;
    std::string last_fate = {};
    /// The address that the node listens on, once the node has printed it.
    std::optional<Address> address = {};
    /// A connection that carries only heartbeats, and so shows whether the node is frozen.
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

  /// What the master has said on `master_link_`: when it last answered, and whether it has told
  /// this process to exit.
  struct Heard {
    std::atomic<Time> last;
    std::atomic<bool> exit = false;
  };
  std::shared_ptr<Link> master_link_;
  std::shared_ptr<Heard> heard_ = std::make_shared<Heard>();
  Time next_report_;
};

}  // namespace troupe::cli
