#include <deque>
#include <stop_token>

#include "actors/roles.hpp"
#include "runtime/error.hpp"
#include "runtime/tasks/feeding.hpp"

namespace troupe {
namespace {

/// Reading is far quicker than parsing and training, unless a pipe command does the work.
constexpr uint32_t kMaxFileReaders = 8;

/// Readers turn tasks into windows, and parsers turn slices of those into parcels as credit comes.
/// With one thread there is one of each, so runs leave in the order of their names.
class FeederState {
 public:
  FeederState(Feeder::pointer self, std::shared_ptr<Node> node, Master master)
      : self_(self), node_(std::move(node)), master_(std::move(master)) {}
  FeederState(const FeederState&) = delete;
  FeederState& operator=(const FeederState&) = delete;
  ~FeederState() { stop_.request_stop(); }

  pb::Ready prepare(const pb::Job& job) {
    job_ = std::make_shared<pb::Job>(job);
    const uint32_t threads = std::max(job.threads(), 1U);
    readers_.resize(job.input().pipe().empty() ? std::min(threads, kMaxFileReaders) : threads);
    max_windows_ = job.input().pipe().empty() ? 2 : readers_.size() + 1;
    parsers_.resize(threads);
    for (Reader& reader : readers_) {
      if (!reader.worker) reader.worker = spawn_worker(node_->system, node_->threads);
    }
    for (Parser& parser : parsers_) {
      if (!parser.worker) parser.worker = spawn_worker(node_->system, node_->threads);
      parser.packer = std::make_shared<Packer>(node_->host, job);
    }
    pump();
    return {};
  }

  Promise<pb::Parcel> take_credit(const pb::Credit& credit) {
    auto parcel = self_->make_response_promise<pb::Parcel>();
    credits_.push_back({credit.runs(), parcel});
    pump();
    return parcel;
  }

  pb::Status status() const {
    for (const Reader& reader : readers_) {
      if (reader.busy && reader.task)
        return doing("reading " + reader.task->lease().input().path());
    }
    return doing(windows_.empty() ? "waiting for a task" : "waiting for credit");
  }

 private:
  struct Reader {
    Worker worker;
    std::shared_ptr<LeasedTask> task;
    bool busy = false;
  };
  struct Parser {
    Worker worker;
    std::shared_ptr<Packer> packer;
    bool busy = false;
  };
  struct Credit {
    uint32_t runs;
    Promise<pb::Parcel> parcel;
  };

  void pump() {
    for (Parser& parser : parsers_) {
      if (!parser.busy && !credits_.empty() && !windows_.empty()) parse(parser);
    }
    for (Reader& reader : readers_) {
      if (reader.busy) continue;
      if (!reader.task) {
        lease(reader);
      } else if (windows_.size() + reading_ < max_windows_ ||
                 reader.task->lease().stage().kind() == pb::Stage::SCAN) {  // It keeps no window.
        read(reader);
      }
    }
  }

  void lease(Reader& reader) {
    reader.busy = true;
    ask(
        self_, master_, pb::LeaseRequest(),
        [this, &reader](pb::Lease& lease) {
          reader.task =
              std::make_shared<LeasedTask>(node_->host, job_, std::move(lease), stop_.get_token());
          reader.busy = false;
          pump();
        },
        fail_job(self_, master_));
  }

  void read(Reader& reader) {
    reader.busy = true;
    ++reading_;
    offload(
        self_, reader.worker, [task = reader.task] { return task->read(); },
        [this, &reader](LeasedTask::Next next) {
          --reading_;
          if (auto* slice = std::get_if<Slice>(&next)) {
            add_window(std::move(*slice));
          } else {
            tell(self_, master_, std::get<pb::TaskRead>(std::move(next)));
            reader.task = nullptr;
          }
          reader.busy = false;
          pump();
        },
        fail_job(self_, master_, reader.task->lease().stage().number()));
  }

  /// Two windows are enough, one to hand out and one to read, until trainers have to wait for one.
  void add_window(Slice window) {
    const uint32_t stage = window.lease.stage().number();
    const bool starved =
        std::exchange(stage_, stage) == stage && windows_.empty() && !credits_.empty();
    if (starved) max_windows_ = std::min(max_windows_, readers_.size()) + 1;
    windows_.push_back(std::move(window));
  }

  void parse(Parser& parser) {
    parser.busy = true;
    const Credit credit = credits_.front();
    credits_.pop_front();
    const Slice slice = windows_.front().take(credit.runs);
    if (windows_.front().count == 0) windows_.pop_front();
    offload(
        self_, parser.worker, [packer = parser.packer, slice] { return packer->pack(slice); },
        [this, &parser, promise = credit.parcel](pb::Parcel parcel) mutable {
          promise.deliver(std::move(parcel));
          parser.busy = false;
          pump();
        },
        fail_job(self_, master_, slice.lease.stage().number()));
  }

  Feeder::pointer self_;
  std::shared_ptr<Node> node_;
  Master master_;
  std::shared_ptr<const pb::Job> job_;
  std::stop_source stop_;
  std::vector<Reader> readers_;
  std::vector<Parser> parsers_;
  std::deque<Slice> windows_;
  size_t reading_ = 0;
  /// Those being read count too.
  size_t max_windows_ = 0;
  uint32_t stage_ = 0;
  std::deque<Credit> credits_;
};

}  // namespace

Feeder spawn_feeder(const std::shared_ptr<Node>& node, const Master& master) {
  return node->system.spawn([node, master](Feeder::pointer self) -> Feeder::behavior_type {
    auto state = std::make_shared<FeederState>(self, node, master);
    join(self, master, pb::Join::FEEDER);
    return {[state](const pb::Prepare& prepare) { return state->prepare(prepare.job()); },
            [state](const pb::Credit& credit) { return state->take_credit(credit); },
            [state](const pb::StatusRequest&) { return state->status(); }};
  });
}

}  // namespace troupe
