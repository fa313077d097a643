#include "apps/cli/jobs/local_cluster.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "apps/cli/terminal/signals.hpp"
#include "runtime/base/error.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeToStart = 60s;
constexpr auto kTimeWithoutMaster = 120s;
constexpr uint32_t kMaxErrorExits = 3;

/// Returns a restart limit that allows for one fault every second and the loss of all nodes at
/// once. A node that keeps dying as it starts reaches the limit in half a minute.
Intensity intensity_for(uint32_t nodes) { return {80 + 2 * nodes, 60s, 10ms, 200ms}; }

}  // namespace

LocalCluster::LocalCluster(const Shape& shape, Transport& transport, const Clock& clock)
    : transport_(transport), clock_(clock) {
  heard_->last = clock.now();
  if (shape.others_master) {
    master_ = *shape.others_master;
  } else {
    start_master(shape);
  }
  Words join{"--master", master_.text()};
  // This rank's node finds the master over loopback, and so would listen only there. It has to
  // listen on all interfaces for other machines to reach it.
  if (shape.only && !shape.others_master && shape.listen && shape.listen->is_wildcard()) {
    join.insert(join.end(), {"--listen", Address{shape.listen->host, 0}.text()});
  }
  for (uint32_t i = 0; i < shape.shards + shape.workers; ++i) {
    if (shape.only.value_or(i) != i) continue;
    if (i < shape.shards) {
      const Words role{"--role", "shard", "--rank", std::to_string(i)};
      add(fmt::format("shard {}", i), shape.keeps_state,
          {role, join, shape.for_all, shape.for_shards});
    } else {
      const Words role{"--role", "feeder,trainer"};
      add(fmt::format("worker {}", i - shape.shards), true,
          {role, join, shape.for_all, shape.for_workers});
    }
  }
  policy_.emplace(Strategy::kOneForOne, intensity_for(static_cast<uint32_t>(nodes_.size())),
                  std::vector(nodes_.size(), Restart::kPermanent));
}

void LocalCluster::start_master(const Shape& shape) {
  const Words own{"--role", "master", "--shards", std::to_string(shape.shards), "--one-job"};
  const Words listen{"--listen", shape.listen.value_or(Address{"127.0.0.1", 0}).text()};
  add("the master", shape.keeps_state, {own, shape.for_all, shape.for_master, listen});
  std::optional<std::string> address;
  while (!(address = nodes_[0].process->first_line(1s))) {
    check_signals();
    if (nodes_[0].process->fate() || clock_.now() - nodes_[0].started > kTimeToStart)
      throw Error("the master did not start");
  }
  // A restarted master must listen on the same address, because the other nodes look for it there.
  nodes_[0].words.back() = *address;
  nodes_[0].address = master_ = Address::parse(*address).seen_by(std::nullopt);
}

/// Ends the nodes in reverse order, so that none of them logs the loss of another.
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
    if (node.process->has_given_up() && ++node.error_exits == kMaxErrorExits) {
      throw Error("{}, {} times, for the reason above", what, kMaxErrorExits);
    }
    ++node.restarts;
    node.last_fate = "it " + *node.process->fate();
    next_report_ = {};
    node.process = nullptr;
    policy_->ended(i, true, clock_.now());
    if (policy_->has_given_up())
      throw Error("{}, and nodes have ended too often to keep restarting them", what);
    spdlog::warn("{}, and starts again", what);
  }
  while (const auto step = policy_->next(clock_.now())) {
    ++restarts_;
    start(nodes_[step->child]);
  }
  report();
}

void LocalCluster::report() {
  if (clock_.now() < next_report_) return;
  next_report_ = clock_.now() + 1s;
  if (!master_link_ || master_link_->has_ended()) {
    master_link_ = std::make_shared<Link>(transport_.connect(master_));
    Link::start(master_link_, [heard = heard_](const Arrival& arrival) {
      if (arrival.type == pb::Exit::descriptor()->full_name()) heard->exit = true;
    });
  }
  pb::Launched launched;
  for (const Node& node : nodes_) {
    pb::Supervised& process = *launched.add_processes();
    process.set_supervisor("launch");
    process.set_name(node.name);
    process.set_restarts(node.restarts);
    if (node.restarts > 0) process.set_last_failure(node.last_fate);
  }
  master_link_->call(launched, [heard = heard_, asked = clock_.now()](const Arrival& reply) {
    if (!reply.hangup) heard->last = asked;
  });
}

bool LocalCluster::has_stopped() {
  const auto& process = nodes_[0].process;
  if (heard_->exit || (process && process->has_succeeded())) return true;
  if (clock_.now() - heard_->last.load() < kTimeWithoutMaster) return false;
  throw Error("nothing has been heard of the master at {} for {} s\n  see the log of rank 0",
              master_.text(), kTimeWithoutMaster.count());
}

void LocalCluster::stop_others() {
  const auto link = Link::dial(transport_, master_);
  const auto stopped = link->ask<pb::Ready>(pb::Stop());
  for (const Time until = clock_.now() + 10s; clock_.now() < until && watch();) {
    std::this_thread::sleep_for(10ms);
  }
}

}  // namespace troupe::cli
