#include "runtime/serving/models/model_watcher.hpp"

#include <numeric>

#include "runtime/host/memory_disk.hpp"
#include "runtime/host/real_host.hpp"
#include "runtime/serving/models/load_served_weights.hpp"
#include "runtime/storage/checkpoint.hpp"
#include "runtime/storage/publication.hpp"
#include "runtime/storage/saved_model.hpp"
#include "tests/fixtures/small_store.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

using RowsByKey = std::map<uint64_t, std::vector<float>>;

RowsByKey rows_in_store(ParameterStore& store, size_t table) {
  RowsByKey rows;
  store.with_each([&](const Partition& partition) {
    partition.for_each_row(table, [&](const RowView& row) {
      rows[row.key].assign(row.weights.begin(), row.weights.end());
    });
  });
  return rows;
}

/// Whether the weights have just the store's rows, both when they are listed and when they are
/// looked up. `others` are more keys to look up.
bool serves_store(const ServedWeights& weights, ParameterStore& store,
                  const std::vector<uint64_t>& others = {42}) {
  for (size_t table = 0; table < weights.specs.size(); ++table) {
    const pb::TableSpec& spec = weights.specs[table];
    const RowsByKey wanted = rows_in_store(store, table);
    std::vector<uint64_t> keys = others;
    for (const auto& row : wanted) keys.push_back(row.first);
    Exchange exchange(weights.specs.size());
    exchange[table].keys.assign(keys);
    weights.fill(exchange);
    RowsByKey found;
    RowsByKey listed;
    if (is_dense(spec)) {
      for (const auto& [block, row] : wanted) {
        if (!std::equal(row.begin(), row.end(), exchange[table].matrix + block * kBlockFloats))
          return false;
      }
      continue;
    }
    for (size_t i = 0; i < keys.size(); ++i) {
      const std::vector<float> row(exchange[table].rows[i], exchange[table].rows[i] + spec.width());
      if (exchange[table].stored[i] != nullptr || row != std::vector<float>(spec.width()))
        found[keys[i]] = row;
    }
    weights.for_each_row(table, [&](uint64_t key, std::span<const float> row) {
      listed[key].insert(listed[key].end(), row.begin(), row.end());
    });
    if (found != wanted || listed != wanted) return false;
  }
  return true;
}

/// Two different saved models, `a` and `b`, and a watcher of the folder `live`. Their files are
/// large enough to be mapped.
struct WatchedFolder : Workspace {
  WatchedFolder() {
    write("rows", criteo_rows(2000));
    output(R"(for seed in 1 2; do
                troupe train --model fm --dim 32 --format criteo --train rows --threads 1 \
                  --set partitions=2 --seed $seed --output m$seed
              done; mv m1 a; mv m2 b)");
  }

  ServedModels::Status after_running(const std::string& script) {
    output(script);
    watcher.look();
    return models->status("m");
  }
  bool serves(const std::string& folder) {
    const pb::SavedModel model = read_model(machine.host.disk, path(folder));
    const auto version = models->current("m");
    return version && version->name == model_digest(model) &&
           serves_store(*version->weights, *load_weights(machine.host.disk, path(folder), model));
  }

  RealHost machine;
  std::shared_ptr<ServedModels> models =
      std::make_shared<ServedModels>(std::vector<ModelSource>{{"m", path("live"), path("state")}});
  ModelWatcher watcher{machine.host, models, models->sources()[0]};
};

/// A store whose checkpoints are loaded as a follower loads them.
struct FollowedStore : SmallStore {
  explicit FollowedStore(uint64_t evict_after = 0) : SmallStore(job_with(evict_after), nullptr) {
    std::iota(all.begin(), all.end(), 0);
    *published.mutable_job() = job;
    step(all);
  }

  static pb::Job job_with(uint64_t evict_after) {
    pb::Job made = make_job("adam", 4);
    made.set_evict_after(evict_after);
    return made;
  }

  /// Trains on `keys`, and takes a checkpoint.
  void step(const std::vector<uint64_t>& keys) {
    train(steps, keys, static_cast<float>(steps % 3) - 0.5F);
    pb::Capture request;
    request.mutable_name()->set_number(++steps);
    *request.mutable_last() = published.tables();
    const std::shared_ptr<ParameterStore> unowned(std::shared_ptr<void>(), &store);
    *published.mutable_tables() =
        CheckpointWriter(disk, "state", unowned, request, steps > 1).finish();
  }
  void follow() { served = load_served_weights(disk, "state", published, specs(), &served); }

  std::vector<uint64_t> all = std::vector<uint64_t>(20'000);
  MemoryDisk disk;
  pb::Publication published;
  uint32_t steps = 0;
  ServedWeights served;
};

}  // namespace

TEST_CASE_FIXTURE(WatchedFolder,
                  "a watcher waits for a model, and follows each way to replace it") {
  CHECK(after_running("true").version == nullptr);
  after_running("ln -s a live");
  CHECK(serves("a"));
  const std::weak_ptr<const ModelVersion> first = models->current("m");
  after_running("ln -s b next; mv -T next live");
  CHECK(serves("b"));
  CHECK(after_running("rm live").loads == 2);
  CHECK(first.expired());
  after_running("troupe export a --to serving --row-type int8 --output next; mv next live");
  CHECK(serves("live"));
  const auto status = after_running("troupe export b --to serving --output live");
  CHECK(serves("b"));
  CHECK(status.failed_loads == 0);
}

TEST_CASE_FIXTURE(WatchedFolder, "a watcher keeps its model until a half-made copy is whole") {
  after_running("cp -r a live");
  for (const std::string form : {"serving", "copy"}) {
    output("rm -r live; troupe export b --output whole --to " + form);
    const std::string before = models->current("m")->name;
    CHECK(after_running("mkdir live; cp whole/__model__ live").error == Has{"cannot open"});
    CHECK(after_running("cp whole/0* live; truncate -s 300000 live/0001*").error ==
          Has{"ends too early"});
    CHECK(after_running("cp whole/0* live; printf damaged | "
                        "dd of=$(echo live/0001*) bs=1 seek=200000 conv=notrunc")
              .error == Has{"is damaged"});
    CHECK(models->current("m")->name == before);
    CHECK(after_running("cp whole/0* live").error == "");
    CHECK(serves("b"));
  }
}

TEST_CASE_FIXTURE(WatchedFolder,
                  "a mapped file that is changed in place gives errors until it is mended") {
  after_running("troupe export a --to serving --output live; cp -r live whole");
  const auto version = models->current("m");
  const auto read_rows = [&] { version->for_each_row(0, [](uint64_t, auto) {}); };
  CHECK(after_running("touch live/0*").error == "");
  CHECK(after_running("printf damaged | dd of=$(echo live/0001*) bs=1 seek=200000 conv=notrunc")
            .error == Has{"its checksum is wrong"});
  CHECK(error_of([&] { serves("a"); }) == Has{"its checksum is wrong"});
  output("truncate -s 0 live/0*");
  CHECK(error_of(read_rows) == Has{"cut short"});
  CHECK(after_running("cp whole/0* live").error == "");
  CHECK(serves("a"));
}

TEST_CASE_FIXTURE(WatchedFolder,
                  "a follower takes a checkpoint, and then only its job's final model") {
  Disk& disk = machine.host.disk;
  after_running("cp -r a live; touch -d yesterday live/__model__; mkdir state");
  const pb::SavedModel model = read_model(disk, path("b"));
  pb::Job job = without_optimizer_state(model.job());
  job.mutable_dictionary()->set_names("first\n");
  const std::shared_ptr<ParameterStore> store = load_weights(disk, path("b"), model);
  const pb::TableFiles files = CheckpointWriter(disk, path("state"), store, {}, false).finish();
  publish_checkpoint(disk, path("state"), job, files);
  CHECK(serves_store(*after_running("true").version->weights, *store));
  job.mutable_dictionary()->set_names("second\n");
  publish_checkpoint(disk, path("state"), job, files);
  CHECK(after_running("rm -r state/checkpoints").version->shape->job.dictionary().names() ==
        "second\n");
  publish_end(disk, path("state"), model_digest(model));
  CHECK(after_running("true").version->name == Has{"checkpoint-"});
  after_running("cp b/* live; touch -d yesterday live/__model__");
  CHECK(serves("b"));
  CHECK(output("ls state") == "published\n");
}

TEST_CASE("a follower has its store's rows after small changes, large ones and new bases") {
  for (const uint64_t evict_after : {0U, 7U}) {
    FollowedStore job(evict_after);
    Random random{evict_after};
    for (uint32_t step = 0; step < 24; ++step) {
      std::vector<uint64_t> keys(step % 9 == 8 ? 15'000 : 400);
      for (uint64_t& key : keys) key = random.below(21'000);
      job.step(keys);
      if (step % 3 == 1) continue;
      job.follow();
      REQUIRE(serves_store(job.served, job.store, job.all));
    }
  }
}

TEST_CASE_FIXTURE(FollowedStore,
                  "a follower reads only new files, and leaves earlier versions whole") {
  follow();
  const ServedWeights first = served;
  const pb::Publication first_published = published;
  const auto first_files = std::exchange(disk.files, {});
  SmallStore earlier("adam");
  step({1, 2, 30'000});
  follow();
  CHECK(serves_store(served, store));
  CHECK(served.partitions[0].tables[0].base.file == first.partitions[0].tables[0].base.file);

  disk.files = first_files;
  load_checkpoint(disk, "state", first_published.tables(), earlier.store);
  CHECK(serves_store(first, earlier.store, {30'000}));
  // A recovery goes back to the first checkpoint.
  published = first_published;
  follow();
  CHECK(serves_store(served, earlier.store, {30'000}));
}

}  // namespace troupe::test
