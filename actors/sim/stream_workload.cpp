#include "actors/sim/stream_workload.hpp"

#include <spdlog/spdlog.h>

#include "actors/node/node.hpp"
#include "runtime/base/mode.hpp"
#include "runtime/job/stages/job_scan.hpp"
#include "runtime/job/text_format.hpp"
#include "runtime/sim/sim_disk.hpp"
#include "runtime/storage/model_versions.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// A simulated folder exists only as long as it has a file.
constexpr const char* kInboxKeeper = "inbox/.keep";
/// A stop can rightly miss the last file if it had begun before that was written.
constexpr uint32_t kMostEarlyStops = 3;

pb::Job draw_stream_job(Random& random, bool keeps_state) {
  const auto one_of = [&](auto... choices) {
    return std::array{choices...}[random.below(sizeof...(choices))];
  };
  pb::Job job;
  parse_text(one_of(R"(model: "lr")", R"(model: "bow" dim: 4 hidden: 4)", R"(model: "fm" dim: 2)"),
             "job", job);
  job.set_mode(one_of("async", "async", "sync", "sync", "geo"));
  const Mode mode = parse_mode(job.mode());
  if (mode != Mode::kGeo) job.mutable_optimizer()->set_name(one_of("adam", "adagrad", "ftrl"));
  job.set_passes(1);
  job.set_schedule("constant");
  job.set_cool_down(false);
  job.set_batch_size(3 + random.below(4));
  job.set_push_every(one_of(1U, 1U, 2U));
  job.set_sync_batches(1 + random.below(4));
  if (mode == Mode::kAsync) job.set_dense_every(one_of(1U, 2U, 3U));
  job.set_staleness(random.below(3));
  job.set_shuffle_records(one_of(10U, 1000U));
  // A failed read leaves a file uncut, and a run without faults would then form other batches.
  job.set_task_bytes(mode == Mode::kSync ? 100'000U : one_of(100U, 100'000U));
  job.set_partitions(3 + random.below(3));
  job.set_checkpoint_seconds(one_of(0.004, 0.02, 0.1, 1.0));
  // So no injected fault makes the job skip a file.
  job.set_task_attempts(1000);
  if (random.below(3) == 0) job.add_valid("sample");

  pb::Stream& stream = *job.mutable_stream();
  stream.set_watch(true);
  stream.set_round_tasks(1 + random.below(4));
  stream.set_poll_seconds(one_of(0.003, 0.01, 0.05));
  stream.set_settle_seconds(one_of(0.001, 0.02));
  stream.set_forget_seconds(one_of(0.005, 0.1));
  stream.set_idle_seconds(one_of(0.03, 0.1, 0.5));
  stream.set_delete_trained(keeps_state && random.below(2) == 0);
  if (random.below(2) == 0) stream.set_save_seconds(one_of(0.01, 0.1));
  stream.set_keep_versions(1 + random.below(3));
  stream.set_hold_back(1e9);
  stream.set_score_window(one_of(16U, 100'000U));
  return job;
}

/// Plans `job` as the command does: as a fixed job on the first records, which is scanned and then
/// gets its real source.
pb::Plan plan_of_stream(MemoryDisk& disk, const pb::Job& job) {
  pb::Job fixed = job;
  fixed.clear_stream();
  fixed.add_train("sample");
  fixed.set_output("model");
  fixed.mutable_input()->set_feed_file("feed");
  pb::Plan plan = plan_on(disk, fixed);
  World calm(0);
  SharedFiles none;
  SimDisk shell(calm, none, nullptr);
  *plan.mutable_job()->mutable_input() =
      scanned_input({disk, shell, calm}, plan.job(), plan.train());
  plan.clear_train();
  plan.mutable_job()->set_train(0, "inbox");
  *plan.mutable_job()->mutable_stream() = job.stream();
  return plan;
}

void scan_rounds(MemoryDisk& disk, const KeyStore::Visit& visit) {
  disk.open_keys("state/ledger", KeyStore::Use::kLedger)->scan("stream/round/", visit);
}

}  // namespace

StreamWorkload::StreamWorkload(Simulation& simulation, bool keeps_state)
    : simulation_(simulation), keeps_state_(keeps_state) {
  Random& random = simulation.random();
  const double span = std::array{0.05, 0.5, 2.0}[random.below(3)];
  for (uint32_t file = 5 + random.below(26); file > 0; --file) {
    const SimulatedRows rows = draw_rows(random, 1 + random.below(15), 0);
    // The names are in no order, and some files are in a folder of their own.
    const char* folder = random.below(5) == 0 ? "inbox/more" : "inbox";
    const std::string path = fmt::format("{}/{}-{}", folder, random.below(100), file);
    files_.push_back({path, Seconds(random.below(4) == 0 ? 0 : span * random.unit())});
    texts_[path] = rows.text;
    records_ += rows.records;
    for (const auto& [id, count] : rows.counts) counts_[id] += count;
  }
  simulation.disk().files = {
      {"feed", kSimulatedFeed}, {"sample", draw_rows(random, 20, 0).text}, {kInboxKeeper, ""}};
  plan_ = plan_of_stream(simulation.disk(), draw_stream_job(random, keeps_state));
  const pb::Job& job = plan_.job();
  simulation.note(fmt::format("a stream of {} records in {} files, in {} mode{}, with {}", records_,
                              files_.size(), job.mode(), job.valid().empty() ? "" : " and --valid",
                              job.stream().ShortDebugString()));
}

StreamWorkload::StreamWorkload(Simulation& simulation, pb::Plan plan, uint64_t records)
    : simulation_(simulation), plan_(std::move(plan)), records_(records) {}

Program StreamWorkload::user(const Address& master) {
  const auto start = [self = shared_from_this(), master](const Machine& machine) {
    for (const File& file : self->files_) {
      machine.after(file.time, [self, path = file.path] {
        self->simulation_.disk().files[path] = self->texts_.at(path);
        self->simulation_.note(path + " arrives");
        ++self->files_written_;
      });
    }
    self->submit(machine, master, self->simulation_.random().next());
    return Process();
  };
  return {"user", start, true};
}

void StreamWorkload::submit(const Machine& machine, const Address& master, uint64_t token) {
  if (is_done()) return;
  pb::Submit request;
  *request.mutable_plan() = plan_;
  request.set_token(token);
  submit_plan(
      simulation_, machine, master, request, [this](const pb::Summary& summary) { hear(summary); },
      [=, this](uint64_t next) { submit(machine, master, next); });
}

void StreamWorkload::hear(const pb::Summary& summary) {
  if (summary.has_failure()) {
    const std::string& why = summary.failure();
    spdlog::info("the job failed: {}", why);
    given_up_ = damaged_ && why.find("no checkpoint can be loaded") != why.npos;
    return simulation_.check(given_up_ || is_failure_by_faults(why),
                             "a job failed that should have gone on: " + why);
  }
  spdlog::info("the job has stopped after {} of {} records", summary.records_trained(), records_);
  if (summary.records_trained() >= records_) {
    summary_ = summary;
  } else if (files_written_ == files_.size()) {
    simulation_.check(++early_stops_ <= kMostEarlyStops, "the job never trains some records");
  }
}

void StreamWorkload::observe() {
  if (parse_mode(plan_.job().mode()) != Mode::kSync) return;
  scan_rounds(simulation_.disk(), [&](std::string_view key, std::string_view round) {
    const auto known = rounds_.find(std::string(key));
    if (known != rounds_.end() && known->second == round) return;
    // A job that fails before its first trained checkpoint starts anew, with other rounds.
    rounds_.erase(known, rounds_.end());
    rounds_.emplace(key, round);
  });
}

void StreamWorkload::check() const {
  if (!summary_) return;
  MemoryDisk& disk = simulation_.disk();
  const pb::Summary& summary = *summary_;
  require_counts("model", trained_counts(disk, "model"), counts_);
  const uint64_t unscored = summary.stream().unscored_records();
  simulation_.check(
      summary.records_trained() == records_ && summary.train().records() + unscored == records_,
      fmt::format("the summary has {} records trained, {} scored and {} unscored, of {}",
                  summary.records_trained(), summary.train().records(), unscored, records_));
  simulation_.check(summary.stream().skipped_tasks() == 0 && summary.stream().changed_files() == 0,
                    "the summary counts tasks as skipped or files as changed");
  simulation_.check(holds_model(disk, "model", summary.model_digest()),
                    "the saved model is not the summary's");
  check_leftovers();
  if (!keeps_state_ || parse_mode(plan_.job().mode()) != Mode::kSync) return;
  simulation_.check(summary.model_digest() == calm_digest(),
                    "the model differs from that of one process with no faults");
}

void StreamWorkload::check_leftovers() const {
  MemoryDisk& disk = simulation_.disk();
  const pb::Stream& stream = plan_.job().stream();
  const std::vector<uint64_t> versions = list_versions(disk, "model");
  simulation_.check(versions.size() <= stream.keep_versions(), "too many versions are kept");
  simulation_.check(!versions.empty() && current_version(disk, "model") == versions.back(),
                    "the model is not its latest version");
  scan_rounds(disk, [&](std::string_view key, std::string_view /*round*/) {
    simulation_.check(false, fmt::format("the ledger still has {}", key));
  });
  for (const File& file : files_) {
    simulation_.check(disk.files.contains(file.path) != stream.delete_trained(),
                      file.path + (stream.delete_trained() ? " is not deleted" : " is deleted"));
  }
}

std::string StreamWorkload::calm_digest() const {
  std::string digest;
  const Simulation::Outcome outcome = Simulation::of(0, [&](Simulation& calm) {
    auto& files = calm.disk().files;
    files = {{kInboxKeeper, ""}};
    calm.add({"alone", [](const Machine& machine) {
                NodeSettings settings = lone_node();
                settings.state = "state";
                return Process{std::make_shared<Roles>(machine.system, machine.host,
                                                       Threads::kScheduler, settings,
                                                       &machine.transport)};
              }});
    pb::Plan plan = plan_;
    plan.clear_valid();
    plan.mutable_job()->clear_valid();
    plan.mutable_job()->set_checkpoint_seconds(10);
    pb::Stream& stream = *plan.mutable_job()->mutable_stream();
    stream.clear_round_tasks();
    stream.clear_save_seconds();
    stream.set_idle_seconds(0.5);
    const auto twin = std::shared_ptr<StreamWorkload>(new StreamWorkload(calm, plan, records_));
    calm.add(twin->user({"alone", 7000}));
    auto next = rounds_.begin();
    size_t fed = 0;
    calm.run_calmly([&] {
      twin->observe();
      // A round's files arrive together once the round before has been taken, under names that
      // keep their order.
      if (next != rounds_.end() && twin->rounds_.size() == fed) {
        pb::StreamRound round;
        round.ParseFromString((next++)->second);
        for (int i = 0; i < round.tasks_size(); ++i)
          files[fmt::format("inbox/{:03}-{:03}", fed, i)] = texts_.at(round.tasks(i).path());
        ++fed;
      }
      return twin->is_done();
    });
    digest = twin->summary_.value().model_digest();
  });
  if (outcome.failure) throw Error("the run without faults fails: {}", *outcome.failure);
  return digest;
}

}  // namespace troupe
