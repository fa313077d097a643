// These tests use the classes that threads share in the way that a node does, so that
// `./run sanitize` can find data races in them.

#include <thread>

#include "messages/state.pb.h"
#include "runtime/feeder/leased_task.hpp"
#include "runtime/job/plan.hpp"
#include "runtime/job/stages/stages.hpp"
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
  explicit SharedStore(const std::string& settings, bool rows_learn = true) {
    disk.files = {{"feed", kWordsFeed}, {"train", rows.text}};
    plan = make_plan(host, job(R"(model: "ctr-dnn" hidden: 8 train: "train" batch_size: 8
                                  input { feed_file: "feed" } )" +
                               settings));
    TableSpecs specs = tables_of(plan.job().graph(), plan.job().input());
    for (pb::TableSpec& spec : specs) spec.set_rate_factor(rows_learn || is_dense(spec) ? 1 : 0);
    store = std::make_shared<ParameterStore>(specs, StoreSettings::of(plan.job()));
    pb::Lease lease;
    lease.mutable_stage()->set_kind(pb::Stage::TRAIN);
    lease.mutable_stage()->set_pass(1);
    *lease.mutable_input() = plan.train(0);
    LeasedTask task(host, std::make_shared<pb::Job>(plan.job()), lease, {});
    for (Slice window = std::get<Slice>(task.read()); window.count > 0;) {
      slices.push_back(window.take(batches_in_group(plan.job())));
    }
    dense->set_loans(2);
  }

  /// Trains on slices until none is left. If `direct` is set, it uses the store as a trainer in the
  /// shard's process does. Otherwise it plays both a remote trainer and the shard's thread.
  void train(bool direct) {
    ParcelMaker parcel_maker(host, plan.job());
    TrainingLoop loop(plan.job(), clock, std::make_shared<Vocabulary>());
    RemoteTrainingLoop remote_loop(plan.job(), clock, std::make_shared<Vocabulary>(), 1, 0, dense);
    ShardServer server(store);
    for (size_t i = next++; i < slices.size(); i = next++) {
      if (direct) {
        const auto in_epoch = store->enter(0);
        loop.process(parcel_maker.pack(slices[i]), *store);
        continue;
      }
      auto step = remote_loop.take(parcel_maker.pack(slices[i]));
      while (const auto* requests = std::get_if<std::vector<ShardRequest>>(&step))
        step = remote_loop.answered({server.serve(requests->at(0))});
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
  std::shared_ptr<SharedDense> dense = std::make_shared<SharedDense>();
  std::vector<Slice> slices;
  std::atomic<size_t> next = 0;
  pb::TableFiles last;
  uint32_t taken = 0;
};

}  // namespace

TEST_CASE("checkpoints that are taken while threads train miss no update") {
  for (const std::string settings : {R"(optimizer { name: "adam" })", R"(mode: "geo")",
                                     R"(dense_every: 3 wire_precision: "bf16")",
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

TEST_CASE("a group of runs that is cut short and trained again updates the dense weights once") {
  // The sparse rows do not learn, so a run's dense gradient is the same whenever it is computed.
  const auto last_weights = [](const std::string& grouping, bool direct, int cut_after) {
    SharedStore shared(R"(optimizer { name: "sgd" learning_rate: 0.1 } )" + grouping, false);
    shared.slices = {shared.slices[0]};
    ShardServer server(shared.store);
    RemoteTrainingLoop lost(shared.plan.job(), shared.clock, std::make_shared<Vocabulary>(), 1, 0,
                            std::make_shared<SharedDense>());
    auto step = lost.take(ParcelMaker(shared.host, shared.plan.job()).pack(shared.slices[0]));
    for (int i = 0; i < cut_after; ++i)
      step = lost.answered({server.serve(std::get<std::vector<ShardRequest>>(step)[0])});
    shared.train(direct);
    std::vector<float> weights;
    for (const Table& table : shared.store->tables().all)
      weights.insert(weights.end(), table.matrix.weights(),
                     table.matrix.weights() + table.matrix.size);
    return weights;
  };
  const std::vector<float> summed = last_weights("push_every: 4", true, 0);
  CHECK(summed != last_weights("push_every: 3", true, 0));
  for (int cut_after = 0; cut_after <= 5; ++cut_after) {
    const std::vector<float> weights =
        last_weights("dense_every: 4", cut_after % 2 == 0, cut_after);
    for (size_t i = 0; i < summed.size(); ++i) REQUIRE(std::abs(weights[i] - summed[i]) < 1e-6);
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
