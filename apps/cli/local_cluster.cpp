#include "apps/cli/local_cluster.hpp"

#include <spdlog/spdlog.h>

#include "runtime/error.hpp"

namespace troupe::cli {

LocalCluster::LocalCluster(const Shape& shape) {
  const Words own{"--role", "master", "--shards", std::to_string(shape.shards)};
  const auto address = start("the master", false, {own, shape.for_all, shape.for_master})
                           .first_line(std::chrono::seconds(60));
  if (!address) throw Error("the master did not start");
  master_ = Address::parse(*address).seen_by(std::nullopt);

  const Words join{"--master", master_.text()};
  for (uint32_t rank = 0; rank < shape.shards; ++rank) {
    const Words role{"--role", "shard", "--rank", std::to_string(rank)};
    start(fmt::format("shard {}", rank), false, {role, join, shape.for_all, shape.for_shards});
  }
  for (uint32_t i = 0; i < shape.workers; ++i) {
    const Words role{"--role", "feeder,trainer"};
    start(fmt::format("worker {}", i), true, {role, join, shape.for_all, shape.for_workers});
  }
}

ChildProcess& LocalCluster::start(std::string name, bool is_worker,
                                  std::initializer_list<Words> parts) {
  Words words{"node"};
  for (const Words& part : parts) words.insert(words.end(), part.begin(), part.end());
  Node& node = nodes_.emplace_front();
  node.name = std::move(name);
  node.words = words;
  node.is_worker = is_worker;
  return node.process.emplace(words);
}

void LocalCluster::supervise() {
  for (Node& node : nodes_) {
    const std::optional<std::string> fate = node.process->fate();
    if (!fate) continue;
    if (!node.is_worker) throw Error("{} {}", node.name, *fate);
    if (++restarts_ > kMaxRestarts) {
      throw Error("{} {}, and workers have been restarted {} times", node.name, *fate,
                  kMaxRestarts);
    }
    spdlog::warn("{} {}, and starts again", node.name, *fate);
    node.process.emplace(node.words);
  }
}

}  // namespace troupe::cli
