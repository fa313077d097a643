// These tests use the classes that threads share in the way that a node does, so that
// `./run sanitize` can find data races in them.

#include <thread>

#include "messages/state.pb.h"
#include "runtime/feeder/leased_task.hpp"
#include "runtime/job/plan.hpp"
#include "runtime/params/remote/shard_server.hpp"
#include "runtime/storage/checkpoint.hpp"
#include "runtime/storage/ledger.hpp"
#include "runtime/trainer/remote_training_loop.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/samples.hpp"

namespace troupe::test {
namespace {

void on_threads(size_t count, const std::function<void(size_t)>& work) {
  std::vector<std::jthread> threads(count);
  for (size_t i = 0; i < count; ++i) threads[i] = std::jthread(work, i);
}

struct SharedStore : FakeHost {
  explicit SharedStore(const std::string& settings) {
    disk.files = {{"feed", kWordsFeed}, {"train", rows.text}};
    plan = make_plan(host, job(R"(model: "ctr-dnn" hidden: 8 train: "train" batch_size: 8
                                  input { feed_file: "feed" } )" +
                               settings));
    store = std::make_shared<ParameterStore>(tables_of(plan.job().graph(), plan.job().input()),
                                             StoreSettings::of(plan.job()));
    pb::Lease lease;
    lease.mutable_stage()->set_kind(pb::Stage::TRAIN);
    lease.mutable_stage()->set_pass(1);
    *lease.mutable_input() = plan.train(0);
    LeasedTask task(host, std::make_shared<pb::Job>(plan.job()), lease, {});
    for (Slice window = std::get<Slice>(task.read()); window.count > 0;) {
      slices.push_back(window.take(plan.job().push_every()));
    }
  }

  /// Trains on slices until none is left. If `direct` is set, it uses the store as a trainer in the
  /// shard's process does. Otherwise it plays both a remote trainer and the shard's thread.
  void train(bool direct) {
    ParcelMaker parcel_maker(host, plan.job());
    TrainingLoop loop(plan.job(), clock, std::make_shared<Vocabulary>());
    RemoteTrainingLoop remote_loop(plan.job(), clock, std::make_shared<Vocabulary>(), 1, 0);
    ShardServer server(store);
    for (size_t i = next++; i < slices.size(); i = next++) {
      if (direct) {
        const auto in_epoch = store->enter(0);
        loop.process(parcel_maker.pack(slices[i]), *store);
        continue;
      }
      const auto pulls =
          std::get<std::vector<pb::Pull>>(remote_loop.take(parcel_maker.pack(slices[i])));
      remote_loop.pushed({server.push(
          std::get<std::vector<pb::Push>>(remote_loop.pulled({server.pull(pulls[0])}))[0])});
    }
  }

  void checkpoint() {
    pb::Capture request;
    request.mutable_name()->set_number(++taken);
    *request.mutable_last() = last;
    last = CheckpointWriter(disk, "state", store, request, taken > 1).finish();
  }

  WordRows rows{4000};
  pb::Plan plan;
  std::shared_ptr<ParameterStore> store;
  std::vector<Slice> slices;
  std::atomic<size_t> next = 0;
  pb::TableFiles last;
  uint32_t taken = 0;
};

}  // namespace

TEST_CASE("checkpoints that are taken while threads train miss no update") {
  for (const std::string settings : {R"(optimizer { name: "adam" })", R"(mode: "geo")",
                                     R"(optimizer { name: "downpour" } push_every: 2)"}) {
    SharedStore shared(settings);
    on_threads(5, [&](size_t thread) {
      if (thread > 0) return shared.train(thread % 2 == 0);
      while (shared.next < shared.slices.size()) shared.checkpoint();
    });
    shared.checkpoint();
    ParameterStore loaded(tables_of(shared.plan.job().graph(), shared.plan.job().input()),
                          StoreSettings::of(shared.plan.job()));
    load_checkpoint(shared.disk, "state", shared.last, loaded);
    Counts counts;
    loaded.with_each([&](const Partition& partition) {
      partition.for_each_row(0, [&](const RowView& row) { counts[row.key] = row.count; });
    });
    CHECK(counts == shared.rows.times(1));
  }
}

TEST_CASE("threads that share a ledger lose no change") {
  MemoryDisk disk;
  {
    Ledger ledger(disk, "state", 0);
    on_threads(4, [&](size_t /*thread*/) {
      for (int i = 0; i < 100; ++i) {
        ledger.put(fmt::format("epoch/{}", ledger.raise_epoch()), pb::JobRecord());
        ledger.commit();
      }
    });
  }
  CHECK(Ledger(disk, "state", 0).keys("epoch/").size() == 400);
}

}  // namespace troupe::test
