#include "actors/core/gather.hpp"
#include "actors/node/node.hpp"
#include "actors/node/shard_threads.hpp"
#include "runtime/params/exchange/run_name.hpp"
#include "runtime/shard/shard_tables.hpp"
#include "runtime/storage/partition_file.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// The most threads that serve requests. Any more would only wait for the locks of the partitions.
constexpr uint32_t kMaxThreads = 16;

/// The state of a shard. Its threads answer pulls and pushes. A separate worker, the table loader,
/// makes and loads the tables and writes checkpoints.
class ShardState {
 public:
  ShardState(Shard::pointer self, std::shared_ptr<Node> node, Worker table_loader)
      : self_(self),
        node_(std::move(node)),
        table_loader_(std::move(table_loader)),
        tables_(std::make_shared<ShardTables>(node_->host, node_->settings.info.rank(),
                                              node_->settings.state)) {
    *node_->shard = threads_;
  }
  ShardState(const ShardState&) = delete;
  ShardState& operator=(const ShardState&) = delete;
  ~ShardState() { threads_->open(0, nullptr); }

  Promise<pb::Prepared> prepare(const pb::Prepare& prepare) {
    leave_epoch(prepare.epoch());
    auto prepared = promise_of<pb::Prepared>(self_);
    try {
      while (threads_->workers().size() < std::clamp(prepare.job().threads(), 1U, kMaxThreads))
        threads_->add(node_->spawn_worker());
    } catch (const std::system_error& error) {
      refuse(prepared)(explain(error));
      return prepared;
    }
    when_idle(prepared, [=, this] { take_tables(prepare, prepared); });
    return prepared;
  }

  Promise<pb::PassClosed> close_pass(const pb::ClosePass& pass) {
    return serve<pb::PassClosed>(pass.epoch(), [store = store_, pass] {
      pb::PassClosed closed;
      for (const TaskId task : store->close_pass(pass)) closed.add_changed(number(task));
      return closed;
    });
  }

  /// Begins a checkpoint in sync mode. It holds new requests back until `capture` has begun the
  /// checkpoint, and answers with the number of steps that the shard has applied.
  Promise<pb::Held> hold(const pb::Hold& hold) {
    auto held = promise_of<pb::Held>(self_);
    if (!accepts(hold.epoch(), held)) return held;
    threads_->hold();
    const auto settle = [store = store_, hold] {
      pb::Held answer;
      answer.set_steps(
          store->settle(hold.has_whole() ? std::optional(run_of(hold.whole())) : std::nullopt));
      return answer;
    };
    when_idle(held,
              [=, this] { offload(self_, table_loader_, settle, deliver(held), refuse(held)); });
    return held;
  }

  Promise<pb::TableFiles> capture(const pb::Capture& capture) {
    auto files = promise_of<pb::TableFiles>(self_);
    if (!accepts(capture.name().epoch(), files)) return files;
    ask(
        self_, table_loader_,
        Chore{[tables = tables_, capture] { tables->begin_checkpoint(capture); }},
        [this, files, epoch = epoch_](const pb::Ready&) {
          if (!accepts(epoch, files)) return;
          threads_->release();
          offload(
              self_, table_loader_, [tables = tables_] { return tables->finish_checkpoint(); },
              deliver(files), refuse(files));
        },
        refuse(files));
    return files;
  }

  void prune(const pb::Prune& prune) {
    if (prune.epoch() != epoch_) return;
    ask(
        self_, table_loader_, Chore{[tables = tables_, prune] { tables->prune(prune); }},
        [](const pb::Ready&) {}, [](const std::string&) {});
  }

  Promise<pb::Ready> check_folder(const pb::CheckFolder& check) {
    auto checked = promise_of<pb::Ready>(self_);
    const std::string& own = node_->settings.state;
    ask(self_, table_loader_,
        Chore{[&disk = node_->host.disk, folder = own.empty() ? check.state() : own, check] {
          if (has_mark(disk, folder, check.mark())) return;
          throw Error(
              "partitions move through the master's --state folder, but a shard's {} is another "
              "folder\n  give the master and all shards one --state folder that they share",
              folder);
        }},
        deliver(checked), refuse(checked));
    return checked;
  }

  void drop_tables() {
    leave_epoch(0);
    ask(
        self_, table_loader_, Chore{[tables = tables_] { tables->drop(); }},
        [](const pb::Ready&) {}, [](const std::string&) {});
  }

  Promise<pb::SavedPartition> save(const pb::Save& save) {
    return serve<pb::SavedPartition>(save.epoch(), [host = node_->host, store = store_, save] {
      const std::string& folder = save.lease().stage().folder();
      if (!folder.empty()) host.disk.make_folder(folder);
      return save_partition(host.disk, folder, *store, PartitionId{save.lease().task()},
                            save.epoch());
    });
  }

  pb::Doing describe() const {
    if (!store_) {
      return doing(epoch_ == 0 ? "waiting for a job" : "making or loading its tables");
    }
    if (threads_->is_holding()) return doing("copying its tables for a checkpoint");
    return doing(fmt::format("serving {} requests", threads_->requests()));
  }

 private:
  template <class Reply>
  bool accepts(uint64_t epoch, const Promise<Reply>& promise) const {
    const bool current = epoch == epoch_ && store_;
    if (!current) refuse(promise)(kOtherEpoch);
    return current;
  }

  /// Calls `then` once every thread has finished the requests that it has been given so far. If the
  /// epoch has ended by then, it refuses `promise` instead.
  template <class Reply, class Then>
  void when_idle(const Promise<Reply>& promise, Then then) {
    const std::vector<Worker> workers = threads_->workers();
    gather<pb::Ready>(
        self_, [&](size_t i) { return workers[i]; }, std::vector(workers.size(), Chore{[] {}}),
        [=, this, epoch = epoch_](const auto& /*replies*/) {
          epoch == epoch_ ? then() : refuse(promise)(kOtherEpoch);
        },
        [promise](size_t /*i*/, const Refusal& reason) { refuse(promise)(reason); });
  }

  /// Makes or loads the job's tables. A shard on another node than the master's first checks that
  /// it sees the same output folder as the master.
  void take_tables(const pb::Prepare& prepare, const Promise<pb::Prepared>& prepared) {
    const bool marked = node_->settings.master && !prepare.job().output().empty();
    offload(
        self_, table_loader_,
        [=, host = node_->host, tables = tables_] {
          if (marked) require_mark(host.disk, prepare.job().output(), prepare.epoch());
          pb::Prepared answer = tables->prepare(prepare);
          return std::pair(std::move(answer), tables->store());
        },
        [this, prepared, epoch = epoch_](const auto& result) {
          if (epoch != epoch_) return refuse(prepared)(kOtherEpoch);
          node_->store = store_ = result.second;
          threads_->open(epoch_, store_);
          deliver(prepared)(result.first);
        },
        refuse(prepared));
  }

  void leave_epoch(uint64_t next) {
    epoch_ = next;
    store_ = nullptr;
    threads_->open(epoch_, nullptr);
  }

  void fail(uint64_t epoch, const std::string& message) {
    fail_job(self_, {node_, caf::actor_cast<Master>(node_->board.reach_master()), epoch})(message);
  }

  /// Answers a request with the result of `work`, which runs on one of the threads.
  template <class Reply>
  Promise<Reply> serve(uint64_t epoch, std::function<Reply()> work) {
    auto promise = promise_of<Reply>(self_);
    threads_->run(epoch, [=, this, mailbox = mailbox_](const ShardServer* server) {
      if (server == nullptr) return mailbox.post([promise] { refuse(promise)(kOtherEpoch); });
      try {
        mailbox.post([promise, reply = work()] { deliver(promise)(reply); });
      } catch (...) {
        mailbox.post([=, this, message = explain_current_exception()] {
          // After a refused save, the master itself chooses when to fail the job.
          if (!std::same_as<Reply, pb::SavedPartition>) fail(epoch, message);
          refuse(promise)(message);
        });
      }
    });
    return promise;
  }

  Shard::pointer self_;
  std::shared_ptr<Node> node_;
  Worker table_loader_;
  /// Only the table loader may call into the tables.
  std::shared_ptr<ShardTables> tables_;
  uint64_t epoch_ = 0;
  std::shared_ptr<ParameterStore> store_;
  Mailbox mailbox_{self_->address()};
  std::shared_ptr<ShardThreads> threads_ = std::make_shared<ShardThreads>(
      [this, mailbox = mailbox_](uint64_t epoch, const std::string& message) {
        mailbox.post([=, this] { fail(epoch, message); });
      });
};

Shard::behavior_type shard_behavior(Shard::pointer self, const std::shared_ptr<Node>& node,
                                    const Worker& table_loader) {
  explain_exceptions(self);
  auto state = std::make_shared<ShardState>(self, node, table_loader);
  return {[state](const pb::Prepare& prepare) { return state->prepare(prepare); },
          [state](const pb::ClosePass& pass) { return state->close_pass(pass); },
          [state](const pb::Hold& hold) { return state->hold(hold); },
          [state](const pb::Capture& capture) { return state->capture(capture); },
          [state](const pb::CheckFolder& check) { return state->check_folder(check); },
          [state](const pb::DropTables&) { state->drop_tables(); },
          [state](const pb::Prune& prune) { state->prune(prune); },
          [state](const pb::Save& save) { return state->save(save); },
          [state](const pb::Describe&) { return state->describe(); },
          [](const Chore& reminder) { reminder.run(); }};
}

}  // namespace

// The table loader is spawned first, because that can fail. An actor that throws as it starts never
// lets go of its arguments, and the node could then not end.
Shard spawn_shard(const std::shared_ptr<Node>& node) {
  return node->system.spawn(shard_behavior, node, node->spawn_worker());
}

}  // namespace troupe
