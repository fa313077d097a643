#include "actors/sim/cluster_scenario.hpp"

#include "actors/sim/job_workload.hpp"
#include "actors/sim/kv_workload.hpp"
#include "actors/sim/sim_node.hpp"
#include "actors/sim/stream_workload.hpp"
#include "runtime/net/link.hpp"
#include "runtime/net/node_info.hpp"
#include "runtime/sim/no_room.hpp"
#include "runtime/storage/partition_file.hpp"

namespace troupe {
namespace {

constexpr uint32_t kMaxSimulatedShards = 3;
const NoRoom kNoRoom;

/// Builds a cluster whose shape the seed chooses, with its workloads and the faults that apply only
/// to troupe clusters.
class SimCluster {
 public:
  enum class Training : uint8_t { kFixedFiles, kStream };

  SimCluster(Simulation& simulation, Training training)
      : simulation_(simulation),
        keeps_state_(!one_in(8)),
        one_job_(one_in(4)),
        shards_(std::make_shared<uint32_t>(1 + simulation.random().below(kMaxSimulatedShards))),
        job_(draw_workload(training)) {
    if (keeps_state_ && one_in(3)) kv_ = std::make_shared<KvWorkload>(simulation, master_);
    own_folders_ = one_in(3);
    add_nodes();
    simulation.add(job_->user(master_));
    if (kv_) simulation.add(kv_->client());
    add_faults();
  }

  void run() {
    simulation_.run([&] {
      job_->observe();
      return job_->is_done() && (!kv_ || kv_->is_done());
    });
    job_->check();
  }

 private:
  bool one_in(uint32_t times) { return simulation_.random().below(times) == 0; }

  std::shared_ptr<Workload> draw_workload(Training training) {
    if (training == Training::kStream)
      return std::make_shared<StreamWorkload>(simulation_, keeps_state_);
    const auto jobs = std::make_shared<JobWorkload>(simulation_, !one_job_);
    if (!keeps_state_) jobs->expect_no_state();
    return jobs;
  }

  void add_node(const std::string& name, const std::vector<pb::Role>& roles, uint32_t rank = 0) {
    NodeSettings settings;
    for (const pb::Role role : roles) settings.info.add_roles(role);
    const bool is_master = has_role(settings.info, pb::MASTER);
    const bool is_shard = has_role(settings.info, pb::SHARD);
    settings.info.set_rank(rank);
    settings.info.set_machine(rank);
    settings.threads = 1 + simulation_.random().below(2);
    settings.one_job = one_job_;
    if (!is_master) settings.master = master_;
    if (keeps_state_ && is_master) settings.state = "state";
    if (keeps_state_ && !is_master && is_shard && own_folders_) settings.state = "state-" + name;
    if (job_->has_brought_file() && name == "worker0")
      settings.train.Add(JobWorkload::kBroughtFile);
    const auto start = [settings, shards = shards_,
                        tight = is_shard && one_in(3)](Machine machine) mutable {
      settings.shards = *shards;
      if (tight) machine.host.budget = &kNoRoom;
      return start_node(machine, settings);
    };
    // Without a state folder, a job is only meant to survive the loss of workers, so the master and
    // the shards are spared.
    simulation_.add({name, start, !keeps_state_ && (is_master || is_shard),
                     !is_master && !has_role(settings.info, pb::CACHE)});
  }

  void add_nodes() {
    const bool alone = keeps_state_ && one_in(8);
    if (alone) *shards_ = 1;
    const bool master_has_shard = alone || one_in(4);
    const auto perhaps_working = [&](std::vector<pb::Role> roles) {
      if (alone || one_in(6)) roles.insert(roles.end(), {pb::FEEDER, pb::TRAINER});
      return roles;
    };
    add_node("master", perhaps_working(master_has_shard ? std::vector{pb::MASTER, pb::SHARD}
                                                        : std::vector{pb::MASTER}));
    reshards_ = keeps_state_ && !alone && !kv_ && !own_folders_ && one_in(2);
    for (uint32_t rank = master_has_shard ? 1 : 0;
         rank < (reshards_ ? kMaxSimulatedShards : *shards_); ++rank) {
      add_node(fmt::format("shard{}", rank), perhaps_working({pb::SHARD}), rank);
    }
    for (uint32_t caches = job_->uses_cache() ? simulation_.random().below(3) : 0; caches > 0;
         --caches) {
      add_node(fmt::format("cache{}", caches), {pb::CACHE});
    }
    if (alone) return;
    add_node("worker0", {pb::FEEDER, pb::TRAINER});
    for (uint32_t more = simulation_.random().below(4); more > 0; --more) {
      add_node(fmt::format("worker{}", more), one_in(2)   ? std::vector{pb::FEEDER, pb::TRAINER}
                                              : one_in(2) ? std::vector{pb::FEEDER}
                                                          : std::vector{pb::TRAINER});
    }
  }

  void add_faults() {
    simulation_.repeat_only(is_repeatable);
    // A failed read could make the job skip a file that is readable.
    if (job_->may_skip_tasks()) simulation_.remove_fault("failed read");
    if (keeps_state_ && one_in(4)) {
      simulation_.add_fault("damaged checkpoint", [this] { return damage_a_file(); });
    }
    if (!reshards_) return;
    simulation_.add_fault("other shard count", [this] {
      *shards_ = 1 + *shards_ % kMaxSimulatedShards;
      simulation_.crash_all();
      return fmt::format("all start again, with {}", *shards_);
    });
    if (!one_job_) add_resizes();
  }

  /// Adds a fault that asks the master to resize. The resize may be refused, or cut short by
  /// another fault.
  void add_resizes() {
    const auto admin = std::make_shared<std::optional<Machine>>();
    simulation_.add({"admin",
                     [admin](const Machine& machine) {
                       admin->emplace(machine);
                       return Process();
                     },
                     true});
    simulation_.add_fault("resize", [this, admin] {
      if (!*admin) return std::string();
      pb::Resize request;
      request.set_shards(1 + simulation_.random().below(kMaxSimulatedShards));
      const auto link = Link::dial((*admin)->transport, master_);
      link->call(request, [link](const Arrival& /*reply*/) { link->connection().close(); });
      return fmt::format("to {} shards", request.shards());
    });
  }

  /// Changes one byte of a checkpoint file, and returns the file's name, or an empty string if
  /// there is no such file.
  std::string damage_a_file() {
    auto& files = simulation_.disk().files;
    const auto newest = std::find_if(files.rbegin(), files.rend(), [](const auto& file) {
      return file.first.starts_with("state") && file.first.ends_with(kRowsExtension) &&
             !file.second.empty();
    });
    if (newest == files.rend()) return "";
    std::string& bytes = newest->second;
    ++bytes[simulation_.random().below(static_cast<uint32_t>(bytes.size()))];
    job_->excuse_damage();
    return newest->first;
  }

  Simulation& simulation_;
  Address master_{"master", 7000};
  bool keeps_state_;
  bool one_job_;
  bool own_folders_ = false;
  bool reshards_ = false;
  std::shared_ptr<uint32_t> shards_;
  std::shared_ptr<Workload> job_;
  std::shared_ptr<KvWorkload> kv_;
};

}  // namespace

void cluster_scenario(Simulation& simulation) {
  SimCluster(simulation, SimCluster::Training::kFixedFiles).run();
}

void stream_scenario(Simulation& simulation) {
  SimCluster(simulation, SimCluster::Training::kStream).run();
}

}  // namespace troupe
