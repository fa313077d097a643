#include <spdlog/spdlog.h>

#include <deque>
#include <set>
#include <stop_token>

#include "actors/node/node.hpp"
#include "runtime/base/error.hpp"
#include "runtime/feeder/leased_task.hpp"
#include "runtime/feeder/report_merger.hpp"
#include "runtime/feeder/run_dealer.hpp"
#include "runtime/host/budget.hpp"
#include "runtime/job/stages/worker_files.hpp"

namespace troupe {
namespace {

/// The most readers for input that is quick to read. Reading is far quicker than parsing and
/// training, unless it runs a command or parses records for a cache.
constexpr uint32_t kMaxFileReaders = 8;
/// Each reader may hold a window. Under --memory, there is one reader for each this many bytes.
constexpr uint64_t kBudgetForReader = uint64_t{256} << 20;

/// Returns how long to wait before reading a task that has already failed `failures` times.
std::chrono::milliseconds pause_after(uint32_t failures) {
  return std::chrono::milliseconds(125) * (1 << std::min(failures, 8U));
}

/// The state of a feeder. Its readers turn tasks into windows, and its parsers turn slices of those
/// windows into parcels as trainers send credit. With one thread there is one reader and one
/// parser, so runs leave in the order of their names.
class FeederState {
 public:
  FeederState(Feeder::pointer self, Assignment assignment, uint64_t number)
      : self_(self), assignment_(std::move(assignment)), node_(*assignment_.node), number_(number) {
    on_down(self, [this](const caf::actor_addr& trainer, const std::string&) {
      trainers_.erase(trainer.id());
      dealer_->take_back(trainer.id());
      pump();
    });
  }
  FeederState(const FeederState&) = delete;
  FeederState& operator=(const FeederState&) = delete;
  /// Stops the readers and refuses all open requests, which CAF would leave unanswered.
  ~FeederState() {
    stop_.request_stop();
    if (preparing_) refuse (*preparing_)(role_is_down());
    for (const auto& watch : watches_) refuse(watch)(role_is_down());
    for (const Order& order : orders_) refuse(order.parcel)(role_is_down());
    for (const Parser& parser : parsers_) {
      if (parser.parcel) refuse (*parser.parcel)(role_is_down());
    }
  }

  Promise<pb::Prepared> prepare(const pb::Prepare& prepare) {
    const pb::Job& job = prepare.job();
    job_ = std::make_shared<pb::Job>(job);
    auto prepared = promise_of<pb::Prepared>(self_);
    const uint32_t threads = std::max(job.threads(), 1U);
    const Budget* budget = node_.host.budget;
    const uint64_t affordable =
        budget == nullptr ? threads : std::max<uint64_t>(2, budget->bytes() / kBudgetForReader);
    const bool slow = !job.input().pipe().empty() || job.input().has_storage() || job.cache();
    readers_.resize(
        std::min<uint64_t>(affordable, slow ? threads : std::min(threads, kMaxFileReaders)));
    max_windows_ = slow ? readers_.size() + 1 : 2;
    parsers_.resize(threads);
    try {
      spawn_workers();
    } catch (const std::system_error& error) {
      refuse(prepared)(explain(error));
      return prepared;
    }
    if (!dealer_) dealer_.emplace(job);
    if (!merger_) merger_.emplace(job);
    for (Parser& parser : parsers_)
      parser.parcel_maker = std::make_shared<ParcelMaker>(node_.host, job);
    pump();
    if (!prepare.bring_files()) {
      prepared.deliver(pb::Prepared());
      return prepared;
    }
    preparing_ = prepared;
    offload(
        self_, parsers_[0].worker,
        [host = node_.host, job, train = node_.settings.train, test = node_.settings.test] {
          return bring_files(host, job, train, test);
        },
        [this, prepared](pb::Prepared files) {
          preparing_.reset();
          deliver(prepared)(std::move(files));
        },
        [this, prepared](const std::string& reason) {
          preparing_.reset();
          refuse(prepared)(reason);
        });
    return prepared;
  }

  Promise<pb::Ready> watch(const pb::Watch& watch) {
    auto ready = promise_of<pb::Ready>(self_);
    if (is_ours(watch.epoch())) {
      watches_.push_back(ready);
      pump();
    } else {
      refuse(ready)(kOtherEpoch);
    }
    return ready;
  }

  /// Answers a trainer's credit with a parcel once that is parsed, or with an empty parcel if there
  /// are no runs to hand out.
  Promise<pb::Parcel> take_credit(const pb::Credit& credit) {
    auto parcel = promise_of<pb::Parcel>(self_);
    const caf::strong_actor_ptr& trainer = self_->current_sender();
    auto slice =
        is_ours(credit.epoch()) ? dealer_->deal(trainer->id(), credit.runs()) : std::nullopt;
    if (slice) {
      if (trainers_.insert(trainer->id()).second) self_->monitor(trainer);
      orders_.push_back({std::move(*slice), parcel});
      pump();
    } else {
      parcel.deliver(pb::Parcel());
    }
    return parcel;
  }

  /// Takes a trainer's report. Reports go through the feeder so that every run is always either
  /// held by the feeder or known to the master.
  void take_report(const pb::Report& report) {
    if (!dealer_ || !dealer_->settle(self_->current_sender()->id(), report)) return;
    pump();
    merger_->add(report, node_.host.clock.now());
    report_if_due();
  }

  pb::Doing describe() const {
    for (const Reader& reader : readers_) {
      if (reader.busy && reader.task)
        return doing("reading " + reader.task->lease().input().path());
    }
    return doing(dealer_ && dealer_->waiting() > 0 ? "waiting for trainers" : "waiting for a task");
  }

 private:
  struct Reader {
    Worker worker;
    std::shared_ptr<LeasedTask> task;
    bool busy = false;
  };
  struct Parser {
    Worker worker;
    std::shared_ptr<ParcelMaker> parcel_maker;
    /// The promise of the parcel that is being parsed. It is empty while the parser is free.
    std::optional<Promise<pb::Parcel>> parcel;
  };
  /// A slice that has been dealt to a trainer, and is waiting for a free parser.
  struct Order {
    Slice slice;
    Promise<pb::Parcel> parcel;
  };

  bool is_ours(uint64_t epoch) const { return dealer_ && epoch == assignment_.epoch; }

  void spawn_workers() {
    for (Reader& reader : readers_) {
      if (!reader.worker) reader.worker = node_.spawn_worker();
    }
    for (Parser& parser : parsers_) {
      if (!parser.worker) parser.worker = node_.spawn_worker();
    }
  }

  /// Gives work to every free parser and reader, and answers the watches if there are runs.
  void pump() {
    for (Parser& parser : parsers_) {
      if (!parser.parcel && !orders_.empty()) parse(parser);
    }
    if (dealer_->has_runs()) {
      for (auto& watch : std::exchange(watches_, {})) watch.deliver(pb::Ready());
    }
    for (Reader& reader : readers_) {
      if (reader.busy) continue;
      if (!reader.task) {
        lease(reader);
      } else if (dealer_->waiting() + reading_ < max_windows_ ||
                 // A scan keeps no window, so the limit on windows does not apply to it.
                 reader.task->lease().stage().kind() == pb::Stage::SCAN) {
        read(reader);
      }
    }
  }

  /// Sends the merged report to the master if it is due, and otherwise sets a timer for it.
  void report_if_due() {
    const Time now = node_.host.clock.now();
    if (std::optional<pb::Finished> finished = merger_->take(now)) {
      finished->set_epoch(assignment_.epoch);
      finished->set_feeder(number_);
      ask(
          self_, assignment_.master, std::move(*finished),
          [this](const pb::Pace& pace) {
            merger_->answered(pace);
            report_if_due();
          },
          fail_job(self_, assignment_));
    }
    const std::optional<Time> deadline = merger_->deadline();
    if (!deadline || std::exchange(has_timer_, true)) return;
    after(self_, std::chrono::ceil<std::chrono::milliseconds>(*deadline - now), [this] {
      has_timer_ = false;
      report_if_due();
    });
  }

  void lease(Reader& reader) {
    reader.busy = true;
    pb::LeaseRequest request;
    request.set_epoch(assignment_.epoch);
    request.set_feeder(number_);
    ask(
        self_, assignment_.master, std::move(request),
        [this, &reader](pb::Lease& lease) {
          const uint32_t failures = lease.failures();
          merger_->begin(lease);
          lease.clear_pace();
          reader.task =
              std::make_shared<LeasedTask>(node_.host, job_, std::move(lease), stop_.get_token());
          const auto begin = [this, &reader] {
            reader.busy = false;
            pump();
          };
          failures == 0 ? begin() : after(self_, pause_after(failures), begin);
        },
        [](const std::string& /*the epoch is over*/) {});
  }

  void read(Reader& reader) {
    reader.busy = true;
    ++reading_;
    read_on(reader, [task = reader.task] { return task->read(); });
  }

  template <class Request>
  void ask_cache(Reader& reader, Request request) {
    pb::NodeInfo cache;
    cache.set_id(reader.task->cache().node());
    cache.set_address(reader.task->cache().address());
    const auto go_on = [this, &reader](std::optional<pb::CacheValues> values) {
      read_on(reader, [task = reader.task, values = std::move(values)] {
        task->answer(values);
        return task->read();
      });
    };
    ask(
        self_, node_.reach<CacheNode>(cache), std::move(request),
        [go_on](pb::CacheValues& values) { go_on(std::move(values)); },
        [this, go_on](const std::string& reason) {
          if (!std::exchange(cache_has_failed_, true))
            spdlog::warn("going on without a cache that has failed: {}", reason);
          go_on(std::nullopt);
        });
  }

  /// Runs one step of reading on the reader's worker. The step yields a request for the cache, a
  /// window or the end of the task.
  void read_on(Reader& reader, std::function<LeasedTask::Next()> step) {
    offload(
        self_, reader.worker, std::move(step),
        [this, &reader](LeasedTask::Next next) {
          if (auto* get = std::get_if<pb::CacheGet>(&next))
            return ask_cache(reader, std::move(*get));
          if (auto* set = std::get_if<pb::CacheSet>(&next))
            return ask_cache(reader, std::move(*set));
          --reading_;
          if (auto* slice = std::get_if<Slice>(&next)) {
            add_window(std::move(*slice));
          } else {
            auto& end = std::get<pb::TaskRead>(next);
            end.set_epoch(assignment_.epoch);
            merger_->end(end);
            tell(self_, assignment_.master, std::move(end));
            report_if_due();
            reader.task = nullptr;
          }
          reader.busy = false;
          pump();
        },
        fail_job(self_, assignment_, reader.task->lease().stage().number()));
  }

  /// Passes a window to the dealer. Two windows are usually enough: one to hand out and one being
  /// read. If trainers had to wait for this one, the limit rises, up to one more than the readers.
  void add_window(Slice window) {
    const uint32_t stage = window.lease.stage().number();
    const bool starved =
        std::exchange(stage_, stage) == stage && dealer_->waiting() == 0 && !watches_.empty();
    if (starved) max_windows_ = std::min(max_windows_, readers_.size()) + 1;
    dealer_->add(std::move(window));
  }

  void parse(Parser& parser) {
    const auto [slice, promise] = std::move(orders_.front());
    parser.parcel = promise;
    orders_.pop_front();
    offload(
        self_, parser.worker,
        [parcel_maker = parser.parcel_maker, slice = slice] { return parcel_maker->pack(slice); },
        [this, &parser](pb::Parcel parcel) {
          std::exchange(parser.parcel, std::nullopt)->deliver(std::move(parcel));
          pump();
        },
        fail_job(self_, assignment_, slice.lease.stage().number()));
  }

  Feeder::pointer self_;
  Assignment assignment_;
  Node& node_;
  uint64_t number_;
  std::optional<Promise<pb::Prepared>> preparing_;
  std::shared_ptr<const pb::Job> job_;
  std::stop_source stop_;
  std::vector<Reader> readers_;
  std::vector<Parser> parsers_;
  std::optional<RunDealer> dealer_;
  std::optional<ReportMerger> merger_;
  bool has_timer_ = false;
  size_t reading_ = 0;
  /// The most windows that the feeder holds at once, including those that are being read.
  size_t max_windows_ = 0;
  uint32_t stage_ = 0;
  bool cache_has_failed_ = false;
  std::deque<Order> orders_;
  std::vector<Promise<pb::Ready>> watches_;
  /// The trainers that this feeder monitors, so that it can deal their runs again if they are lost.
  std::set<RunDealer::Trainer> trainers_;
};

Feeder::behavior_type feeder_behavior(Feeder::pointer self, const Assignment& assignment,
                                      uint64_t number) {
  explain_exceptions(self);
  auto state = std::make_shared<FeederState>(self, assignment, number);
  return {[state](const pb::Prepare& prepare) { return state->prepare(prepare); },
          [state](const pb::Watch& watch) { return state->watch(watch); },
          [state](const pb::Credit& credit) { return state->take_credit(credit); },
          [state](const pb::Report& report) { state->take_report(report); },
          [state](const pb::Describe&) { return state->describe(); },
          [](const Chore& reminder) { reminder.run(); }};
}

}  // namespace

Feeder spawn_feeder(const Assignment& assignment) {
  return assignment.node->system.spawn(feeder_behavior, assignment,
                                       ++assignment.node->feeders_started);
}

}  // namespace troupe
