#include <spdlog/spdlog.h>

#include <algorithm>

#include "actors/node/node.hpp"
#include "actors/roles/remote_slot.hpp"
#include "runtime/base/mode.hpp"
#include "runtime/host/budget.hpp"
#include "runtime/net/back_off.hpp"
#include "runtime/net/node_info.hpp"
#include "runtime/trainer/parcel_slots.hpp"

namespace troupe {
namespace {

/// The time that a parcel should take to train. It is long enough to hide the cost of the parcel's
/// messages, and short enough that all threads finish at about the same time.
constexpr double kParcelSeconds = 0.002;
/// With remote shards a parcel is longer. Its time includes their answers, and it needs one round
/// trip more than it has runs.
constexpr double kRemoteParcelSeconds = 0.016;
constexpr double kMaxRuns = 256;
/// Under --memory, the threads' buffers may take the budget divided by this.
constexpr uint64_t kWorkspaceShare = 8;
/// In a job that exchanges its dense parameters less often, a copy of them is lent once for each
/// this many parcels that the trainer has in flight. That makes it about an eighth more stale.
constexpr size_t kParcelsForLoan = 4;
/// When a shard has not answered for this long, the trainer tells the master.
constexpr std::chrono::seconds kQuietRetries{3};

/// The state of a trainer. It sends feeders credit for each free slot, trains the parcels that come
/// back on its threads, and reports each one to the feeder that it came from.
class TrainerState {
 public:
  TrainerState(Trainer::pointer self, Assignment assignment)
      : self_(self), assignment_(std::move(assignment)), node_(*assignment_.node) {
    credit_.set_runs(1);
    credit_.set_epoch(assignment_.epoch);
  }
  TrainerState(const TrainerState&) = delete;
  TrainerState& operator=(const TrainerState&) = delete;
  /// Closes the trainer's connections, so that the feeders deal its parcels again.
  ~TrainerState() { node_.board.hang_up(id_); }

  caf::result<pb::Prepared> prepare(const pb::Prepare& prepare) {
    const pb::Job& job = prepare.job();
    shards_.assign(prepare.shards().begin(), prepare.shards().end());
    if (shards_.size() == 1 && is_here(shards_[0])) store_ = node_.store.load().lock();
    push_every_ = job.push_every();
    lends_dense_ = job.dense_every() > 1 && job.staleness() > 0;
    if (slots_.empty()) {
      try {
        make_threads(job);
      } catch (const std::exception& exception) {
        threads_.clear();
        slots_.clear();
        return to_error(explain(exception));
      }
    }
    pb::Prepared prepared;
    prepared.set_threads(static_cast<uint32_t>(threads_.size()));
    prepared.set_most_runs(room_.most_runs());
    return prepared;
  }

  void allow(const pb::Allowance& allowance) {
    room_.allow(allowance.has_runs() ? std::optional(allowance.runs()) : std::nullopt);
    rate_factor_ = allowance.rate_factor();
    pump();
  }

  void learn_feeders(const pb::Feeders& feeders) {
    for (auto& [id, source] : sources_) source.listed = false;
    for (const pb::NodeInfo& info : feeders.nodes()) {
      Source& source = sources_[id_of(info)];
      source.info = info;
      source.listed = true;
    }
    pump();
  }

  pb::Doing describe() const {
    return doing(
        fmt::format("working on {} parcels, with room for {}", room_.filled(), room_.usable()));
  }

 private:
  struct Thread {
    Worker worker;
    std::shared_ptr<TrainingLoop> loop;
    /// Under --memory, the prefetcher reads a parcel's rows from disk while the thread trains the
    /// parcel before it.
    Worker prefetcher_worker = {};
    std::shared_ptr<TrainingLoop> prefetcher = {};
  };
  /// Room for one parcel. The number of slots bounds how many parcels the trainer has in flight.
  struct Slot {
    size_t number;
    Thread* thread;
    /// It is null if the parameters are in this process.
    std::shared_ptr<RemoteSlot> remote = {};
    /// The feeder that the slot's parcel came from. It is empty while the slot is free.
    Feeder feeder = {};
    uint32_t stage = 0;
    BackOff back_off = {};
  };
  /// A feeder, as this trainer knows it.
  struct Source {
    pb::NodeInfo info;
    bool listed = false;
    bool has_runs = false;
    bool watched = false;
    uint64_t last_asked = 0;
    BackOff back_off;
  };

  bool is_here(const pb::NodeInfo& info) const { return info.id() == node_.settings.info.id(); }

  void make_threads(const pb::Job& job) {
    // With the parameters in this process, a thread has one parcel to work on and one in reserve,
    // so that it never waits. With remote shards, it has one more for each pull that it may send
    // ahead.
    ParcelSlots::Shape shape{.threads = std::max(job.threads(), 1U), .slots_overlap = !store_};
    if (parse_mode(job.mode()) != Mode::kSync) shape.slots_each = store_ ? 2 : 1 + job.staleness();
    if (node_.host.budget != nullptr)
      shape.workspace_budget = node_.host.budget->bytes() / kWorkspaceShare;
    const auto vocabulary = std::make_shared<const Vocabulary>(job.dictionary(), job.graph());
    const Clock& clock = node_.host.clock;
    while (threads_.size() < shape.threads) {
      Thread& thread = threads_.emplace_back(Thread{node_.spawn_training_worker(), nullptr});
      if (store_) thread.loop = std::make_shared<TrainingLoop>(job, clock, vocabulary);
      if (!store_ || !store_->tables().cold) continue;
      thread.prefetcher_worker = node_.spawn_worker();
      thread.prefetcher = std::make_shared<TrainingLoop>(job, clock, vocabulary);
    }
    const ParcelSlots room(shape);
    for (size_t number = 0; number < room.size(); ++number) {
      Slot& slot = slots_.emplace_back(Slot{number, &threads_[room.thread_of(number)]});
      if (store_) continue;
      auto loop = std::make_unique<RemoteTrainingLoop>(job, clock, vocabulary,
                                                       static_cast<uint32_t>(shards_.size()),
                                                       assignment_.epoch, shared_dense_);
      slot.remote = std::make_shared<RemoteSlot>(std::move(loop), slot.thread->worker, clock,
                                                 callbacks_for(slot));
    }
    room_ = room;
  }

  /// Returns callbacks that bring the news of a remote slot to this actor.
  RemoteSlot::Callbacks callbacks_for(Slot& slot) {
    const Mailbox mailbox(self_->address());
    return {
        .finished =
            [this, &slot, mailbox](pb::Report report) {
              mailbox.post([this, &slot, report = std::move(report)]() mutable {
                finish(slot, std::move(report));
              });
            },
        .refused =
            [this, &slot, mailbox](size_t rank, const std::string& reason, bool again) {
              mailbox.post([=, this, &slot] { retry(slot, rank, reason, again); });
            },
        .failed =
            [this, &slot, mailbox](const std::string& message) {
              mailbox.post([=, this, &slot] { fail_job(self_, assignment_, slot.stage)(message); });
            }};
  }

  /// Returns the ways to the shards. The connections that have ended are made again if a request
  /// has been refused since the last call.
  const std::shared_ptr<const ShardLinks>& shard_links() {
    if (shard_links_) return shard_links_;
    ShardLinks shards{.links = {}, .own_shard = node_.shard->load()};
    for (const pb::NodeInfo& shard : shards_)
      shards.links.push_back(node_.board.link_to(shard, id_));
    return shard_links_ = std::make_shared<const ShardLinks>(std::move(shards));
  }

  void note_workspace(uint64_t bytes) {
    room_.note_workspace(bytes);
    if (room_.affordable_runs() >= threads_.size() || std::exchange(told_of_budget_, true)) return;
    spdlog::info("--memory leaves room for the buffers of only {} of this node's {} threads",
                 room_.affordable_runs(), threads_.size());
  }

  /// Asks for a parcel for every free slot that may be used. It prefers this node's own feeder
  /// while that has runs, and otherwise asks the other feeders in turn.
  void pump() {
    while (asked_ + room_.filled() < room_.usable()) {
      Source* best = nullptr;
      for (auto& [id, source] : sources_) {
        if (!source.listed) continue;
        if (!source.has_runs && !source.watched) watch(source);
        if (source.has_runs && (best == nullptr || source.last_asked < best->last_asked)) {
          best = &source;
        }
      }
      if (best == nullptr) return;
      if (!is_here(best->info)) best->last_asked = ++credits_given_;
      give_credit(*best);
    }
  }

  void watch(Source& source) {
    source.watched = true;
    pb::Watch request;
    request.set_epoch(assignment_.epoch);
    const auto again = [this, &source](bool has_runs) {
      source.watched = false;
      source.has_runs = has_runs;
      pump();
    };
    ask(
        self_, node_.reach<Feeder>(source.info, id_), std::move(request),
        [&source, again](const pb::Ready&) {
          source.back_off = {};
          again(true);
        },
        [this, &source, again](const std::string& reason) {
          if (source.listed && source.back_off.waited() > std::chrono::seconds(2) &&
              source.back_off.is_time_to_say()) {
            spdlog::warn("cannot reach {}: {}", node_name(source.info), reason);
          }
          after(self_, source.back_off.next(), [again] { again(false); });
        });
  }

  void give_credit(Source& source) {
    ++asked_;
    const auto feeder = node_.reach<Feeder>(source.info, id_);
    const auto none = [this, &source](const std::string& /*reason*/) {
      --asked_;
      source.has_runs = false;
      pump();
    };
    ask(
        self_, feeder, credit_,
        [this, feeder, none](pb::Parcel& parcel) {
          if (parcel.batches().empty()) return none("");
          --asked_;
          begin(std::move(parcel), feeder);
        },
        none);
  }

  void begin(pb::Parcel parcel, const Feeder& feeder) {
    for (pb::Batch& batch : *parcel.mutable_batches())
      batch.set_rate_factor(batch.rate_factor() * rate_factor_);
    Slot& slot = slots_[room_.fill()];
    slot.feeder = feeder;
    slot.stage = parcel.lease().stage().number();
    if (slot.remote) {
      if (lends_dense_)
        shared_dense_->set_loans(static_cast<uint32_t>(room_.filled() / kParcelsForLoan));
      return slot.remote->train(std::move(parcel), shard_links());
    }
    if (!store_->has_cold_rows()) return train(slot, std::move(parcel));
    offload(
        self_, slot.thread->prefetcher_worker,
        [prefetcher = slot.thread->prefetcher, store = store_, epoch = assignment_.epoch,
         parcel = std::move(parcel)]() mutable {
          const auto in_epoch = store->enter(epoch);
          prefetcher->fetch_ahead(parcel, *store);
          return std::move(parcel);
        },
        [this, &slot](pb::Parcel fetched) { train(slot, std::move(fetched)); },
        fail_job(self_, assignment_, slot.stage));
  }

  /// Trains a parcel against the parameters in this process.
  void train(Slot& slot, pb::Parcel parcel) {
    offload(
        self_, slot.thread->worker,
        [loop = slot.thread->loop, store = store_, epoch = assignment_.epoch,
         parcel = std::move(parcel)]() mutable {
          const auto in_epoch = store->enter(epoch);
          return loop->process(std::move(parcel), *store);
        },
        [this, &slot](pb::Report report) { finish(slot, std::move(report)); },
        fail_job(self_, assignment_, slot.stage));
  }

  void finish(Slot& slot, pb::Report report) {
    room_.release(slot.number);
    note_workspace(report.workspace_bytes());
    const double wanted = slot.remote ? kRemoteParcelSeconds : kParcelSeconds;
    const double runs = wanted * report.tallies_size() / push_every_ / report.busy_seconds();
    credit_.set_runs(static_cast<uint32_t>(std::clamp(runs, 1.0, kMaxRuns)));
    tell(self_, std::exchange(slot.feeder, nullptr), std::move(report));
    pump();
  }

  void retry(Slot& slot, size_t rank, const std::string& reason, bool again) {
    if (!again) slot.back_off = {};
    if (slot.back_off.waited() > kQuietRetries && slot.back_off.is_time_to_say()) {
      pb::Failure complaint;
      complaint.set_epoch(assignment_.epoch);
      complaint.set_stage(slot.stage);
      complaint.set_may_pass(true);
      complaint.set_message(fmt::format(
          "a trainer gets nothing from {}: {}\n  if others cannot reach it there, start "
          "it with --listen or --advertise",
          node_name(shards_[rank]), reason));
      tell(self_, assignment_.master, std::move(complaint));
    }
    after(self_, slot.back_off.next(), [this, &slot] {
      shard_links_ = nullptr;
      slot.remote->ask_again(shard_links());
    });
  }

  Trainer::pointer self_;
  caf::actor_id id_ = self_->id();
  Assignment assignment_;
  Node& node_;
  std::vector<pb::NodeInfo> shards_;
  /// The model's parameters if every partition is in this process, and otherwise null.
  std::shared_ptr<ParameterStore> store_;
  std::shared_ptr<const ShardLinks> shard_links_;
  std::shared_ptr<SharedDense> shared_dense_ = std::make_shared<SharedDense>();
  bool lends_dense_ = false;
  uint32_t push_every_ = 1;
  std::deque<Thread> threads_;
  std::deque<Slot> slots_;
  size_t asked_ = 0;
  ParcelSlots room_;
  /// The factor for the learning rate from the master's last Allowance.
  float rate_factor_ = 1;
  bool told_of_budget_ = false;
  std::map<NodeId, Source> sources_;
  uint64_t credits_given_ = 0;
  pb::Credit credit_;
};

Trainer::behavior_type trainer_behavior(Trainer::pointer self, const Assignment& assignment) {
  explain_exceptions(self);
  auto state = std::make_shared<TrainerState>(self, assignment);
  return {[state](const pb::Prepare& prepare) { return state->prepare(prepare); },
          [state](const pb::Feeders& feeders) { state->learn_feeders(feeders); },
          [state](const pb::Allowance& allowance) { state->allow(allowance); },
          [state](const pb::Describe&) { return state->describe(); },
          [](const Chore& reminder) { reminder.run(); }};
}

}  // namespace

Trainer spawn_trainer(const Assignment& assignment) {
  return assignment.node->system.spawn(trainer_behavior, assignment);
}

}  // namespace troupe
