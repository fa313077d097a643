#include "actors/sim/serving_scenario.hpp"

#include <absl/cleanup/cleanup.h>

#include <numeric>

#include "actors/sim/job_workload.hpp"
#include "actors/sim/sim_node.hpp"
#include "actors/startup/loader_tree.hpp"
#include "messages/state.pb.h"
#include "runtime/nn/network.hpp"
#include "runtime/storage/checkpoint.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// Returns all the weights that `fill` gives for the ids that a JobWorkload can draw.
std::vector<float> pulled_weights(const TableSpecs& tables,
                                  const std::function<void(Exchange&)>& fill) {
  std::vector<uint64_t> ids(200);
  std::iota(ids.begin(), ids.end(), 0);
  Exchange exchange(tables.size());
  for (TableExchange& table : exchange) table.keys.assign(ids);
  fill(exchange);
  std::vector<float> all;
  for (size_t i = 0; i < tables.size(); ++i) {
    const size_t width = tables[i].width();
    std::copy_n(exchange[i].matrix, tables[i].rows() * width, std::back_inserter(all));
    for (const float* row : exchange[i].rows) std::copy_n(row, width, std::back_inserter(all));
  }
  return all;
}

std::vector<float> pulled_weights(ParameterStore& store) {
  return pulled_weights(store.tables().specs(),
                        [&](Exchange& exchange) { store.pull(exchange, Unseen::kZeros); });
}

pb::Job draw_followed_job(Random& random) {
  pb::Job job;
  job.set_model(random.below(2) == 0 ? "lr" : "fm");
  job.set_mode(random.below(2) == 0 ? "sync" : "async");
  job.mutable_optimizer()->set_name(random.below(2) == 0 ? "adam" : "adagrad");
  job.set_passes(2 + random.below(3));
  job.set_batch_size(2 + random.below(3));
  job.set_sync_batches(1);
  job.set_partitions(2 + random.below(2));
  job.set_checkpoint_seconds(random.below(2) == 0 ? 0.001 : 0.004);
  if (random.below(2) == 0) job.set_evict_after(20 + random.below(100));
  if (random.below(4) == 0) job.set_admit_after(2);
  return job;
}

/// A job, a server that follows it, and what the server may rightly serve.
class FollowedJob {
 public:
  explicit FollowedJob(Simulation& simulation)
      : simulation_(simulation),
        job_(std::make_shared<JobWorkload>(simulation, draw_followed_job(simulation.random()), 2,
                                           100)) {
    simulation.repeat_only(is_repeatable);
    add_node("master", {pb::MASTER});
    add_node("shard", {pb::SHARD});
    add_node("worker", {pb::FEEDER, pb::TRAINER});
    simulation.add(job_->user(master_));
    simulation.add({"server", [this](const Machine& machine) { return start_server(machine); }});
    // The simulated disk has no times, by which a server would find the final model all the same.
    simulation.on_log([this](std::string_view line) {
      may_miss_end_ = may_miss_end_ || line.find("miss an update") != std::string_view::npos;
    });
  }

  void run() {
    simulation_.run([&] {
      note_checkpoints();
      if (!job_->is_done()) return false;
      const auto served = models_ ? models_->current("model") : nullptr;
      return may_miss_end_ || (served && holds_model(simulation_.disk(), "model", served->name));
    });
  }

 private:
  void add_node(const std::string& name, const std::vector<pb::Role>& roles) {
    NodeSettings settings;
    for (const pb::Role role : roles) settings.info.add_roles(role);
    settings.threads = 1;
    settings.shards = 1;
    roles[0] == pb::MASTER ? void(settings.state = "state") : void(settings.master = master_);
    simulation_.add(
        {name, [settings](const Machine& machine) { return start_node(machine, settings); }});
  }

  Process start_server(const Machine& machine) {
    models_ = std::make_shared<ServedModels>(
        std::vector<ModelSource>{{"model", "model", "state"}},
        [this](const std::string& /*name*/, const ModelVersion& version) { check(version); });
    const auto context = std::make_shared<LoaderContext>(machine.host, models_);
    context->threads = Threads::kScheduler;
    context->interval = std::chrono::milliseconds(5);
    SupervisorSpec tree = loader_tree(machine.system, context);
    const auto loader = std::make_shared<caf::actor>();
    tree.children[0].start = [loader, start = tree.children[0].start] { return *loader = start(); };
    const caf::actor supervisor = supervise(machine.system, std::move(tree));
    supervisor->attach_functor([exit = machine.exit] { exit("its supervisor has ended"); });
    return {nullptr, [=] { return std::vector{supervisor, *loader}; }};
  }

  /// Loads each checkpoint as a shard would, as soon as the ledger on the disk names it.
  void note_checkpoints() {
    MemoryDisk& disk = simulation_.disk();
    auto bytes = disk.open_keys("state/ledger", KeyStore::Use::kLedger)->read("job");
    if (bytes == record_) return;
    record_ = std::move(bytes);
    pb::JobRecord record;
    record.ParseFromString(record_.value_or(""));
    for (const pb::Checkpoint& checkpoint : record.checkpoints()) {
      const pb::CheckpointName& name = checkpoint.tables().name();
      auto& weights = committed_[fmt::format("checkpoint-{:016x}-{}", name.epoch(), name.number())];
      if (!weights.empty()) continue;
      const pb::Job& job = checkpoint.progress().job();
      ParameterStore store(tables_of(job.graph(), job.input()), StoreSettings::of(job));
      load_checkpoint(disk, "state", checkpoint.tables(), store);
      weights = pulled_weights(store);
    }
  }

  void check(const ModelVersion& version) {
    MemoryDisk& disk = simulation_.disk();
    if (holds_model(disk, "model", version.name))
      committed_[version.name] =
          pulled_weights(*load_weights(disk, "model", read_model(disk, "model")));
    const auto fill = [&](Exchange& exchange) { version.fill(exchange); };
    simulation_.check(
        committed_.contains(version.name) &&
            committed_.at(version.name) == pulled_weights(version.shape->tables, fill),
        "version " + version.name + " has weights that were never committed");
  }

  Simulation& simulation_;
  Address master_{"master", 7000};
  std::shared_ptr<JobWorkload> job_;
  /// The models of the server's latest process.
  std::shared_ptr<ServedModels> models_;
  std::optional<std::string> record_;
  /// The weights of each checkpoint and saved model, by the name of its version.
  std::map<std::string, std::vector<float>> committed_;
  bool may_miss_end_ = false;
};

}  // namespace

void serving_scenario(Simulation& simulation) {
  // The simulation's processes still log while they end, after the scenario has returned.
  const absl::Cleanup stop_listening = [&] { simulation.on_log(nullptr); };
  FollowedJob(simulation).run();
}

}  // namespace troupe
