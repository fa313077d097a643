#include "runtime/clients/kv_reconnector.hpp"

#include <algorithm>

#include "runtime/net/back_off.hpp"

namespace troupe {
namespace {

constexpr std::chrono::milliseconds kLookEvery{50};

}  // namespace

KvReconnector::KvReconnector(Transport& transport, Address master,
                             std::vector<std::shared_ptr<KvConnection>> connections,
                             Seconds wait_limit)
    : transport_(transport),
      master_(std::move(master)),
      connections_(std::move(connections)),
      wait_limit_(wait_limit),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

KvReconnector::~KvReconnector() {
  thread_ = {};
  for (const auto& connection : connections_) connection->give_up({"the client was closed"});
}

bool KvReconnector::any_is_broken() const {
  return std::ranges::any_of(
      connections_, [](const auto& connection) { return connection->breakage().has_value(); });
}

void KvReconnector::run(const std::stop_token& stop) {
  for (; !stop.stop_requested(); std::this_thread::sleep_for(kLookEvery)) {
    const Time deadline = clock_.now() + std::chrono::ceil<Time::duration>(wait_limit_);
    for (BackOff back_off; any_is_broken() && !stop.stop_requested();) {
      reconnect(stop, deadline);
      std::this_thread::sleep_for(back_off.next());
    }
  }
}

void KvReconnector::reconnect(const std::stop_token& stop, Time deadline) {
  const auto master = Link::dial(transport_, master_);
  auto answer = master->ask<pb::KvServers>(pb::KvHello());
  const auto has_answer = [&] { return answer.wait_for(kLookEvery) == std::future_status::ready; };
  while (!has_answer() && !stop.stop_requested() && clock_.now() < deadline) {
  }
  pb::KvServers servers;
  try {
    if (has_answer()) servers = answer.get();
  } catch (const Error&) {
    // The master may be restarting too. The next attempt asks it again.
  }
  master->connection().close();
  const bool found = std::cmp_equal(servers.nodes_size(), connections_.size());
  for (size_t rank = 0; rank < connections_.size(); ++rank) {
    const auto breakage = connections_[rank]->breakage();
    if (breakage && clock_.now() >= deadline) {
      connections_[rank]->give_up(
          {fmt::format("{}, and was not back in {:g} s", breakage->reason, wait_limit_.count())});
    } else if (breakage && found) {
      const Address address = Address::parse(servers.nodes(static_cast<int>(rank)).address());
      connections_[rank]->reconnect(Link::dial(transport_, address.seen_by(master_)));
    }
  }
}

}  // namespace troupe
