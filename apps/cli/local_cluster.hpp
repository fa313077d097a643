#pragma once

#include <list>

#include "runtime/host/child_process.hpp"
#include "runtime/net/address.hpp"

namespace troupe::cli {

/// A master, shards and workers, as processes on this machine. None outlives this object or this
/// process.
class LocalCluster {
 public:
  using Words = std::vector<std::string>;
  static constexpr uint32_t kMaxRestarts = 10;

  struct Shape {
    uint32_t shards;
    uint32_t workers;
    /// Flags of `troupe node`.
    Words for_all;
    Words for_master;
    Words for_shards;
    Words for_workers;
  };

  explicit LocalCluster(const Shape& shape);

  const Address& master() const { return master_; }
  /// Starts workers that have died again. Throws if too many have, or another node has.
  void supervise();
  uint32_t restarts() const { return restarts_; }

 private:
  struct Node {
    std::string name;
    Words words;
    bool is_worker = false;
    std::optional<ChildProcess> process;
  };

  ChildProcess& start(std::string name, bool is_worker, std::initializer_list<Words> parts);

  /// The newest first, which is the order in which they end without complaining of each other.
  std::list<Node> nodes_;
  Address master_;
  uint32_t restarts_ = 0;
};

}  // namespace troupe::cli
