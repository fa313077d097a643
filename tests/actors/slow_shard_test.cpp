// These tests run real trainers against a shard that is slower than they are.

#include <thread>

#include "messages/rows.pb.h"
#include "runtime/net/link.hpp"
#include "runtime/net/tcp_transport.hpp"
#include "runtime/nn/network.hpp"
#include "runtime/params/remote/shard_server.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// A stand-in for a shard that serves every request until it has taken kAcknowledged pushes, and
/// then only those without a push. It counts all the pulls and pushes that arrive.
class SlowShard {
 public:
  static constexpr int kAcknowledged = 50;

  SlowShard() {
    const Address address = transport_.bind({own_loopback_host(), 0});
    transport_.serve([this](const auto& connection) { open(connection); });
    pb::NodeInfo& info = *join_.mutable_node();
    info.set_id(1);
    info.add_roles(pb::SHARD);
    info.set_address(address.text());
  }

  void join() {
    for (int attempt = 0; attempt < 400; ++attempt) {
      const auto master = open(transport_.connect({own_loopback_host(), 7000}));
      if (error_of([&] { master->ask<pb::Welcome>(join_).get(); }) == "no error") return;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }

  std::atomic<int> pulls = 0;
  std::atomic<int> pushes = 0;

 private:
  std::shared_ptr<Link> open(const std::shared_ptr<Connection>& connection) {
    auto link = std::make_shared<Link>(connection);
    Link::start(link, [this, link](const Arrival& arrival) { answer(*link, arrival); });
    return link;
  }

  void answer(Link& link, const Arrival& arrival) {
    if (pb::Prepare prepare; arrival.type == prepare.GetTypeName()) {
      arrival.parse(prepare);
      server_.emplace(
          std::make_shared<ParameterStore>(tables_of(prepare.job().graph(), prepare.job().input()),
                                           StoreSettings::of(prepare.job())));
      link.reply(arrival.call, pb::Prepared());
    } else if (ShardRequest request; arrival.type == request.head.GetTypeName()) {
      arrival.parse(request);
      if (request.head.has_push() && ++pushes > kAcknowledged) return;
      if (request.head.has_pull()) {
        ++pulls;
        // This delay keeps each parcel to one run, so that the master hears of each push.
        std::this_thread::sleep_for(std::chrono::milliseconds(16));
      }
      const ShardReply reply = server_->serve(request);
      link.reply(arrival.call, reply.head, reply.payload);
    }
  }

  pb::Join join_;
  std::optional<ShardServer> server_;
  TcpTransport transport_{{}};
};

}  // namespace

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "trainers send a slow shard no more than their staleness allows") {
  for (const int staleness : {0, 1, 3}) {
    SlowShard shard;
    const std::jthread joining([&] { shard.join(); });
    output(fmt::format(R"(
      master 1; worker a --threads 2; worker b
      start job troupe train $JOB $MASTER --workers 2 --set task_bytes=9999999 ramp_runs=0 --staleness {}
      await has_trained 400; sleep 1)",
                       staleness));
    CHECK(shard.pushes - SlowShard::kAcknowledged == 3 * (staleness + 1));
    CHECK(shard.pulls == shard.pushes);
  }
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a shard's memory stays flat when trainers are much faster") {
  if (run("ldd \"$BUILD/troupe\"").out == Has{"libasan"}) {
    MESSAGE("SKIPPED: the address sanitizer holds on to freed memory");
    return;
  }
  const auto peaks = lines(R"(
    cluster 1 3
    stutter() { while kill -STOP $shard0; do sleep 0.04; kill -CONT $shard0; sleep 0.02; done; }
    start brake stutter
    for passes in 1 8; do
      troupe train $JOB $MASTER --dim 128 --hidden 512 --batch-size 64 --passes $passes >&2
      awk '/VmHWM/ { print $2 }' /proc/$shard0/status
    done)");
  // Holding on to the longer job's pushes would take over 100 MiB.
  CHECK(std::stoi(peaks.at(1)) - std::stoi(peaks.at(0)) < 16 << 10);
}

}  // namespace troupe::test
