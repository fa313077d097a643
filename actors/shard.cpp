#include "actors/gather.hpp"
#include "actors/roles.hpp"
#include "runtime/nn/network.hpp"
#include "runtime/params/packed.hpp"
#include "runtime/params/server.hpp"
#include "runtime/storage/partition_file.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// More than these wait for the node's one network thread, or for the disk.
constexpr uint32_t kMaxThreads = 4;

std::shared_ptr<Store> make_store(Disk& disk, const pb::Job& job, Share share,
                                  std::shared_ptr<Store> last) {
  if (job.from_last_job()) {
    if (!last) throw Error("--continue: a shard no longer has the last job's tables");
    last->begin_job(job);
    return last;
  }
  last = nullptr;
  auto store = std::make_shared<Store>(tables_of(job), job, share);
  if (job.has_init_from()) {
    load_parameters(disk, job.init_from(), read_model(disk, job.init_from()), *store);
  }
  return store;
}

class ShardState {
 public:
  ShardState(Shard::pointer self, std::shared_ptr<Node> node)
      : self_(self), node_(std::move(node)) {}

  Promise<pb::Prepared> prepare(const pb::Prepare& prepare) {
    epoch_ = prepare.epoch();
    while (threads_.size() < std::clamp(prepare.job().threads(), 1U, kMaxThreads)) {
      threads_.push_back({node_->spawn_worker()});
    }
    for (Thread& thread : threads_) thread.server = nullptr;
    auto prepared = promise_of<pb::Prepared>(self_);
    // First every thread must be done with the last job's requests.
    gather<pb::Ready>(
        self_, [this](size_t i) { return threads_[i].worker; },
        std::vector(threads_.size(), Chore{[] {}}),
        [=, this, last = std::make_shared<Last>(std::move(store_))](const auto& /*replies*/) {
          take_tables(prepare, std::move(*last), prepared);
        },
        [prepared](size_t /*i*/, const std::string& reason) { refuse(prepared)(reason); });
    return prepared;
  }

  Promise<pb::Rows> pull(pb::Pull pull) {
    const uint64_t epoch = pull.epoch();
    return serve<pb::Rows>(epoch, [pull = std::move(pull)](Server& own) { return own.pull(pull); });
  }

  Promise<pb::Ready> push(pb::Push push) {
    const uint64_t epoch = push.epoch();
    return serve<pb::Ready>(epoch, [push = std::move(push)](Server& own) {
      own.push(push);
      return pb::Ready();
    });
  }

  Promise<pb::Ready> close_pass(const pb::ClosePass& pass) {
    return serve<pb::Ready>(epoch_, [store = store_, pass](Server&) {
      store->close_pass(pass.pass(), view(pass.runs()));
      return pb::Ready();
    });
  }

  Promise<pb::SavedPartition> save(const pb::Lease& lease) {
    return serve<pb::SavedPartition>(epoch_, [host = node_->host, store = store_, lease](Server&) {
      const std::string& folder = lease.stage().folder();
      if (!folder.empty()) host.disk.make_folder(folder);
      return save_partition(host.disk, folder, *store, PartitionId{lease.task()});
    });
  }

  pb::Doing describe() const {
    if (!store_)
      return doing(threads_.empty() ? "waiting for a job" : "making or loading its tables");
    size_t requests = 0;
    for (const Thread& thread : threads_) requests += thread.requests;
    return doing(fmt::format("serving {} requests", requests));
  }

 private:
  using Last = std::shared_ptr<Store>;
  struct Thread {
    Worker worker;
    std::shared_ptr<Server> server = {};
    size_t requests = 0;
  };

  void take_tables(const pb::Prepare& prepare, Last last, const Promise<pb::Prepared>& prepared) {
    const Share share{node_->settings.info.rank(), static_cast<uint32_t>(prepare.shards_size())};
    const bool marked = node_->settings.master && !prepare.job().output().empty();
    offload(
        self_, threads_[0].worker,
        [=, host = node_->host, last = std::move(last)]() mutable {
          if (marked) require_mark(host.disk, prepare.job().output(), prepare.epoch());
          return make_store(host.disk, prepare.job(), share, std::move(last));
        },
        [this, prepared, epoch = prepare.epoch()](const std::shared_ptr<Store>& store) {
          if (epoch != epoch_) return refuse(prepared)(kOtherJob);
          node_->store = store_ = store;
          for (Thread& thread : threads_) thread.server = std::make_shared<Server>(store);
          deliver(prepared)({});
        },
        refuse(prepared));
  }

  /// Trainers wait for each answer, so the queues here are no longer than they have slots.
  template <class Reply>
  Promise<Reply> serve(uint64_t epoch, std::function<Reply(Server&)> work) {
    auto promise = promise_of<Reply>(self_);
    if (epoch != epoch_ || !store_) {
      refuse(promise)(kOtherJob);
      return promise;
    }
    Thread& thread = *std::ranges::min_element(threads_, {}, &Thread::requests);
    ++thread.requests;
    offload(
        self_, thread.worker,
        [server = thread.server, work = std::move(work)] { return work(*server); },
        [&thread, promise](Reply reply) {
          --thread.requests;
          deliver(promise)(std::move(reply));
        },
        [&thread, promise](const std::string& message) {
          --thread.requests;
          refuse(promise)(message);
        });
    return promise;
  }

  Shard::pointer self_;
  std::shared_ptr<Node> node_;
  uint64_t epoch_ = 0;
  std::deque<Thread> threads_;
  std::shared_ptr<Store> store_;
};

Shard::behavior_type shard_behavior(Shard::pointer self, const std::shared_ptr<Node>& node) {
  auto state = std::make_shared<ShardState>(self, node);
  return {[state](const pb::Prepare& prepare) { return state->prepare(prepare); },
          [state](pb::Pull& pull) { return state->pull(std::move(pull)); },
          [state](pb::Push& push) { return state->push(std::move(push)); },
          [state](const pb::ClosePass& pass) { return state->close_pass(pass); },
          [state](const pb::Save& save) { return state->save(save.lease()); },
          [state](const pb::Describe&) { return state->describe(); }};
}

}  // namespace

Shard spawn_shard(const std::shared_ptr<Node>& node) {
  return node->system.spawn(shard_behavior, node);
}

}  // namespace troupe
