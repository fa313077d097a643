#include "actors/roles.hpp"
#include "runtime/error.hpp"
#include "runtime/nn/network.hpp"
#include "runtime/storage/partition_file.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// More writers than this do not make a disk faster.
constexpr uint32_t kMaxSavers = 4;

std::shared_ptr<Store> make_store(Disk& disk, const pb::Job& job) {
  auto store = std::make_shared<Store>(tables_of(job), job);
  if (job.has_init_from()) {
    load_parameters(disk, job.init_from(), read_model(disk, job.init_from()), *store);
  }
  return store;
}

class ShardState {
 public:
  ShardState(Shard::pointer self, std::shared_ptr<Node> node)
      : self_(self), node_(std::move(node)) {}

  Promise<pb::Ready> prepare(const pb::Job& job) {
    while (workers_.size() < std::clamp(job.threads(), 1U, kMaxSavers)) {
      workers_.push_back(spawn_worker(node_->system, node_->threads));
    }
    auto ready = self_->make_response_promise<pb::Ready>();
    offload(
        self_, workers_[0], [host = node_->host, job] { return make_store(host.disk, job); },
        [this, ready](std::shared_ptr<Store> store) mutable {
          node_->parameters = store_ = std::move(store);
          ready.deliver(pb::Ready());
        },
        refuse(ready));
    return ready;
  }

  caf::result<pb::Ready> close_pass(const pb::ClosePass& pass) {
    const std::vector<uint32_t> runs(pass.runs().begin(), pass.runs().end());
    for (uint32_t id = 0; id < store_->tables().partitions; ++id) {
      const auto close = [&](Partition& own) {
        return own.applied().close_pass(pass.pass(), runs);
      };
      if (store_->with(PartitionId{id}, close)) continue;
      return to_error(
          fmt::format("partition {} did not apply exactly the runs of pass {}\n  this "
                      "is a fault in troupe; please report it",
                      id, pass.pass()));
    }
    return pb::Ready();
  }

  Promise<pb::SavedPartition> save(const pb::Lease& lease) {
    auto saved = self_->make_response_promise<pb::SavedPartition>();
    offload(
        self_, workers_[lease.task() % workers_.size()],
        [host = node_->host, store = store_, lease] {
          const std::string& folder = lease.stage().folder();
          if (!folder.empty()) host.disk.make_folder(folder);
          return save_partition(host.disk, folder, *store, PartitionId{lease.task()});
        },
        [saved](pb::SavedPartition partition) mutable { saved.deliver(std::move(partition)); },
        refuse(saved));
    return saved;
  }

  pb::Status status() const {
    if (store_) return doing(fmt::format("holding {} partitions", store_->tables().partitions));
    return doing(workers_.empty() ? "waiting for a job" : "making or loading its tables");
  }

 private:
  Shard::pointer self_;
  std::shared_ptr<Node> node_;
  std::vector<Worker> workers_;
  std::shared_ptr<Store> store_;
};

}  // namespace

Shard spawn_shard(const std::shared_ptr<Node>& node, const Master& master) {
  return node->system.spawn([node, master](Shard::pointer self) -> Shard::behavior_type {
    auto state = std::make_shared<ShardState>(self, node);
    join(self, master, pb::Join::SHARD);
    return {[state](const pb::Prepare& prepare) { return state->prepare(prepare.job()); },
            [state](const pb::ClosePass& pass) { return state->close_pass(pass); },
            [state](const pb::Lease& lease) { return state->save(lease); },
            [state](const pb::StatusRequest&) { return state->status(); }};
  });
}

}  // namespace troupe
