// Loads a real master with workers that only pretend to read and train, and prints as JSON how many
// tasks they finished. Each worker has its own connection, and sends what a real one would: its
// vitals, and for each task a request, the end of reading and a report with a full histogram.
//
// The job must be waiting for these workers. Its first pass must have more tasks than they finish.

#include <cstdio>
#include <thread>

#include "runtime/base/random.hpp"
#include "runtime/host/clock.hpp"
#include "runtime/metrics/metrics.hpp"
#include "runtime/net/link.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe {
namespace {

/// A task of 64 MiB has about this many batches of 512 clicks.
constexpr uint32_t kBatchesInTask = 500;
constexpr uint32_t kRecordsInBatch = 512;

template <class Reply>
Reply reply_from(std::future<Reply>& reply) {
  if (reply.wait_for(std::chrono::minutes(2)) != std::future_status::ready)
    throw Error("the master gives no answer");
  return reply.get();
}

pb::Finished report_of_a_task() {
  Random random{1};
  Metrics metrics(Metrics::kCoarse);
  for (uint32_t batch = 0; batch < kBatchesInTask; ++batch) {
    pb::Tally tally;
    tally.set_records(kRecordsInBatch);
    for (uint32_t record = 0; record < kRecordsInBatch; ++record) {
      const auto score = static_cast<float>(random.unit() * random.unit());
      random.unit() < score ? tally.add_positive_scores(score) : tally.add_negative_scores(score);
    }
    metrics.add(tally);
  }
  pb::Finished finished;
  *finished.mutable_sums() = metrics.take();
  finished.mutable_staleness()->set_batches(kBatchesInTask);
  pb::Finished::Batches& batches = *finished.add_tasks();
  batches.add_done(0);
  batches.add_done(kBatchesInTask);
  return finished;
}

class PretendWorker {
 public:
  PretendWorker(Transport& transport, const Address& master, uint64_t id)
      : link_(std::make_shared<Link>(transport.connect(master))) {
    const auto epoch = std::make_shared<std::optional<std::promise<uint64_t>>>(std::in_place);
    epoch_ = (*epoch)->get_future();
    Link::start(link_, [link = link_.get(), epoch](const Arrival& arrival) {
      if (arrival.type != pb::Prepare().GetTypeName()) return;
      pb::Prepare prepare;
      arrival.parse(prepare);
      link->reply(arrival.call, pb::Prepared());
      if (*epoch) std::exchange(*epoch, std::nullopt)->set_value(prepare.epoch());
    });
    pb::Join join;
    join.mutable_node()->set_id(id);
    join.mutable_node()->set_address("127.0.0.1:1");
    for (const pb::Role role : {pb::FEEDER, pb::TRAINER}) join.mutable_node()->add_roles(role);
    auto welcome = link_->ask<pb::Welcome>(join);
    if (const std::string refusal = reply_from(welcome).refusal(); !refusal.empty())
      throw Error("{}", refusal);
  }

  /// Waits for the job, and asks for the first task.
  void begin() {
    request_.set_epoch(reply_from(epoch_));
    lease_ = link_->ask<pb::Lease>(request_);
  }
  void await_lease() const { lease_.wait_for(std::chrono::minutes(2)); }

  /// Waits for a task, finishes it at once with `finished`, and asks for the next one.
  void finish_task(pb::Finished& finished) {
    pb::TaskRead read;
    *read.mutable_lease() = reply_from(lease_);
    if (read.lease().stage().kind() != pb::Stage::TRAIN) throw Error("the job is not training");
    read.set_epoch(request_.epoch());
    read.set_batches(kBatchesInTask);
    link_->tell(read);
    finished.set_epoch(request_.epoch());
    finished.mutable_report()->set_stage(read.lease().stage().number());
    finished.mutable_tasks(0)->set_task(read.lease().task());
    link_->call(finished, [](const Arrival&) {});
    lease_ = link_->ask<pb::Lease>(request_);
  }

  void send_vitals_if_due(Time now) {
    if (now - last_vitals_ < std::chrono::seconds(1)) return;
    last_vitals_ = now;
    link_->tell(pb::Vitals());
  }

 private:
  std::shared_ptr<Link> link_;
  std::future<uint64_t> epoch_;
  pb::LeaseRequest request_;
  std::future<pb::Lease> lease_;
  Time last_vitals_;
};

/// Prints a line when the work begins, and another when it ends. The workers take turns, and
/// together finish at most `tasks_per_second`.
void load(const Address& master, size_t count, Seconds time, double tasks_per_second) {
  pb::Finished finished = report_of_a_task();
  std::vector<PretendWorker> workers;
  TcpTransport transport({});
  while (workers.size() < count) workers.emplace_back(transport, master, workers.size() + 1);
  for (PretendWorker& worker : workers) worker.begin();
  for (const PretendWorker& worker : workers) worker.await_lease();
  fmt::print("{{\"report_bytes\": {}}}\n", finished.ByteSizeLong());
  std::fflush(stdout);

  const SteadyClock clock;
  const Time start = clock.now();
  size_t tasks = 0;
  for (; clock.now() - start < time; ++tasks) {
    std::this_thread::sleep_until(start + Seconds(static_cast<double>(tasks) / tasks_per_second));
    PretendWorker& worker = workers[tasks % count];
    worker.finish_task(finished);
    worker.send_vitals_if_due(clock.now());
  }
  for (const PretendWorker& worker : workers) worker.await_lease();
  fmt::print("{{\"tasks\": {}, \"records\": {}}}\n", tasks,
             tasks * kBatchesInTask * kRecordsInBatch);
  std::fflush(stdout);
  // The workers stay until the caller has read the master's figures.
  std::getchar();
}

}  // namespace
}  // namespace troupe

int main(int argc, char** argv) try {
  if (argc != 5)
    throw troupe::Error("usage: master_load HOST:PORT WORKERS SECONDS TASKS_PER_SECOND");
  troupe::load(troupe::Address::parse(argv[1]), std::stoul(argv[2]),
               troupe::Seconds(std::stod(argv[3])), std::stod(argv[4]));
} catch (const std::exception& exception) {
  std::fprintf(stderr, "%s\n", exception.what());
  return 1;
}
