#include <algorithm>

#include "actors/roles.hpp"
#include "runtime/error.hpp"
#include "runtime/nn/learner.hpp"

namespace troupe {
namespace {

/// One to work on and one at hand, so that a thread never waits for a message.
constexpr size_t kParcelsPerThread = 2;
/// A parcel should be long enough to hide its messages, and short enough that threads end together.
constexpr double kParcelSeconds = 0.002;
constexpr double kMaxRuns = 256;

class TrainerState {
 public:
  TrainerState(Trainer::pointer self, std::shared_ptr<Node> node, Master master, Feeder feeder)
      : self_(self),
        node_(std::move(node)),
        master_(std::move(master)),
        feeder_(std::move(feeder)) {
    credit_.set_runs(1);
  }

  caf::result<pb::Ready> prepare(const pb::Job& job) {
    try {
      while (threads_.size() < std::max(job.threads(), 1U)) {
        threads_.push_back({spawn_worker(node_->system, node_->threads),
                            std::make_shared<Learner>(job, node_->host.clock)});
      }
    } catch (const Error& error) {
      return to_error(error.what());
    }
    for (size_t i = 0; i < kParcelsPerThread * threads_.size(); ++i) give_credit();
    return pb::Ready();
  }

  pb::Status status() const {
    const auto idle = static_cast<size_t>(std::ranges::count(threads_, 0U, &Thread::parcels));
    return doing(
        fmt::format("computing on {} of {} threads", threads_.size() - idle, threads_.size()));
  }

 private:
  struct Thread {
    Worker worker;
    std::shared_ptr<Learner> learner;
    size_t parcels = 0;
  };

  void give_credit() {
    ask(
        self_, feeder_, credit_, [this](pb::Parcel& parcel) { process(std::move(parcel)); },
        fail_job(self_, master_));
  }

  void process(pb::Parcel parcel) {
    Thread& thread = *std::ranges::min_element(threads_, {}, &Thread::parcels);
    ++thread.parcels;
    const uint32_t stage = parcel.lease().stage().number();
    offload(
        self_, thread.worker,
        [learner = thread.learner, parameters = node_->parameters, parcel = std::move(parcel)] {
          return learner->process(parcel, *parameters);
        },
        [this, &thread](pb::Report report) {
          --thread.parcels;
          const double runs = kParcelSeconds * report.tallies_size() / report.busy_seconds();
          credit_.set_runs(static_cast<uint32_t>(std::clamp(runs, 1.0, kMaxRuns)));
          give_credit();
          tell(self_, master_, std::move(report));
        },
        fail_job(self_, master_, stage));
  }

  Trainer::pointer self_;
  std::shared_ptr<Node> node_;
  Master master_;
  Feeder feeder_;
  std::vector<Thread> threads_;
  pb::Credit credit_;
};

}  // namespace

Trainer spawn_trainer(const std::shared_ptr<Node>& node, const Master& master,
                      const Feeder& feeder) {
  return node->system.spawn([=](Trainer::pointer self) -> Trainer::behavior_type {
    auto state = std::make_shared<TrainerState>(self, node, master, feeder);
    join(self, master, pb::Join::TRAINER);
    return {[state](const pb::Prepare& prepare) { return state->prepare(prepare.job()); },
            [state](const pb::StatusRequest&) { return state->status(); }};
  });
}

}  // namespace troupe
