#include "apps/cli/local_cluster.hpp"

#include <spdlog/spdlog.h>

#include "runtime/error.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeToStart = 60s;
constexpr uint32_t kMaxRefusals = 3;

/// Enough for a fault every second and the loss of all at once. A node that dies as it starts uses
/// it up in half a minute.
Intensity intensity_for(uint32_t nodes) { return {80 + 2 * nodes, 60s, 10ms, 200ms}; }

}  // namespace

LocalCluster::LocalCluster(const Shape& shape, Transport& transport, const Clock& clock)
    : transport_(transport),
      clock_(clock),
      policy_(Strategy::kOneForOne, intensity_for(shape.shards + shape.workers),
              std::vector(1 + shape.shards + shape.workers, Restart::kPermanent)) {
  const Words own{"--role", "master", "--shards", std::to_string(shape.shards), "--one-job"};
  const Words listen{"--listen", shape.listen.value_or(Address{"127.0.0.1", 0}).text()};
  add("the master", shape.keeps_state, {own, shape.for_all, shape.for_master, listen});
  const auto address = nodes_[0].process->first_line(kTimeToStart);
  if (!address) throw Error("the master did not start");
  nodes_[0].words.back() = *address;  // The others look for it there when it has started again.
  nodes_[0].address = master_ = Address::parse(*address).seen_by(std::nullopt);

  const Words join{"--master", master_.text()};
  for (uint32_t rank = 0; rank < shape.shards; ++rank) {
    const Words role{"--role", "shard", "--rank", std::to_string(rank)};
    add(fmt::format("shard {}", rank), shape.keeps_state,
        {role, join, shape.for_all, shape.for_shards});
  }
  for (uint32_t i = 0; i < shape.workers; ++i) {
    const Words role{"--role", "feeder,trainer"};
    add(fmt::format("worker {}", i), true, {role, join, shape.for_all, shape.for_workers});
  }
}

/// In this order they end without complaining of each other.
LocalCluster::~LocalCluster() {
  while (!nodes_.empty()) nodes_.pop_back();
}

void LocalCluster::add(std::string name, bool replaceable, std::initializer_list<Words> parts) {
  Words words{"node"};
  for (const Words& part : parts) words.insert(words.end(), part.begin(), part.end());
  start(nodes_.emplace_back(Node{std::move(name), std::move(words), replaceable}));
}

void LocalCluster::start(Node& node) {
  node.process = std::make_unique<ChildProcess>(node.words);
  node.started = clock_.now();
  node.address.reset();
  node.link = nullptr;
  node.silent = std::make_shared<std::atomic<bool>>();
}

void LocalCluster::watch(Node& node) {
  if (!node.process || node.process->fate()) return;
  if (const auto line = node.address ? std::nullopt : node.process->first_line(0s)) {
    node.address = Address::parse(*line).seen_by(std::nullopt);
  }
  if (node.silent->exchange(false) ||
      (!node.address && clock_.now() - node.started > kTimeToStart)) {
    spdlog::warn("{} does not answer, and is killed", node.name);
    node.process->kill();
  } else if (node.address && (!node.link || node.link->has_ended())) {
    node.link = std::make_shared<Link>(transport_.connect(*node.address));
    Link::start(node.link, [silent = node.silent](const Arrival& arrival) {
      if (arrival.hangup && arrival.hangup->silent) *silent = true;
    });
  }
}

bool LocalCluster::watch() {
  for (Node& node : nodes_) watch(node);
  return nodes_[0].process && !nodes_[0].process->fate();
}

void LocalCluster::supervise() {
  watch();
  for (size_t i = 0; i < nodes_.size(); ++i) {
    Node& node = nodes_[i];
    if (!node.process || !node.process->fate()) continue;
    const std::string what = fmt::format("{} {}", node.name, *node.process->fate());
    if (!node.replaceable) throw Error("{}\n  with --state the job would have gone on", what);
    if (node.process->has_given_up() && ++node.refusals == kMaxRefusals) {
      throw Error("{}, {} times, for the reason above", what, kMaxRefusals);
    }
    node.process = nullptr;
    policy_.ended(i, true, clock_.now());
    if (policy_.has_given_up()) throw Error("{}, and nodes have ended too often", what);
    spdlog::warn("{}, and starts again", what);
  }
  while (const auto step = policy_.next(clock_.now())) {
    ++restarts_;
    start(nodes_[step->child]);
  }
}

}  // namespace troupe::cli
