#include "actors/sim/job_workload.hpp"

#include <spdlog/spdlog.h>

#include "actors/node/node.hpp"
#include "runtime/base/mode.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/job/text_format.hpp"
#include "runtime/sim/sim_disk.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

constexpr uint32_t kTestRecords = 30;
constexpr uint64_t kFirstBroughtId = 1000;
constexpr const char* kUnreadableFile = "train/unreadable";

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace

JobWorkload::JobWorkload(Simulation& simulation, const pb::Job& job, uint32_t files,
                         uint32_t rows_each)
    : simulation_(simulation) {
  for (uint32_t file = 0; file < files; ++file) add_file(rows_each);
  brought_rows_ = draw_rows(simulation_.random(), 1, kFirstBroughtId);
  add_plan(job);
}

void JobWorkload::add_file(uint32_t records) {
  const SimulatedRows rows = draw_rows(simulation_.random(), records, 0);
  files_[fmt::format("train/{}", files_.size())] = rows.text;
  train_.records += rows.records;
  for (const auto& [id, count] : rows.counts) train_.counts[id] += count;
}

void JobWorkload::add_plan(pb::Job job) {
  job.add_train("train");
  job.add_test("test");
  job.set_output("model");
  job.mutable_input()->set_feed_file("feed");
  files_.insert(
      {{"feed", kSimulatedFeed}, {"test", draw_rows(simulation_.random(), kTestRecords, 0).text}});
  MemoryDisk& disk = simulation_.disk();
  disk.files = files_;
  const pb::Job& resolved = plans_.emplace_back(plan_on(disk, job)).job();
  if (!files_.contains(kBroughtFile)) return;
  World calm(0);
  SharedFiles none;
  SimDisk shell(calm, none, nullptr);
  const Host host{disk, shell, calm};
  Paths brought;
  brought.Add(kBroughtFile);
  brought_tasks_ = split_into_tasks(host, resolved.input(), brought, TaskSize::of(resolved));
}

JobWorkload::JobWorkload(Simulation& simulation, bool may_continue) : simulation_(simulation) {
  Random& random = simulation.random();
  for (uint32_t file = 1 + random.below(3); file > 0; --file) add_file(20 + random.below(60));
  pb::Job job = draw_job();
  brought_ = parse_mode(job.mode()) != Mode::kSync && job.valid().empty() && random.below(5) == 0;
  brought_rows_ = draw_rows(simulation_.random(), 20, kFirstBroughtId);
  files_[kBroughtFile] = brought_rows_.text;
  if (job.max_failed_tasks() > 0) files_[kUnreadableFile] = "1 5 1 0\n";
  add_plan(job);
  if (may_continue && !brought_ && random.below(4) == 0) {
    pb::Job& next = *plans_.emplace_back(plans_[0]).mutable_job();
    next.set_from_last_job(true);
    next.set_output("next");
  }
  files_.erase(kUnreadableFile);
  simulation.disk().files = files_;
  simulation.note(fmt::format("{} of {} passes over {} tasks, in {} mode, on {} partitions",
                              plans_.size() > 1 ? "two jobs" : "a job", job.passes(),
                              plans_[0].train_size(), job.mode(), job.partitions()));
  simulation.on_log([this](std::string_view line) {
    simulation_.check(!mentions(line, "be loaded") || mentions(line, kInjected) || damaged_,
                      "the ledger named a checkpoint that is not whole");
  });
}

pb::Job JobWorkload::draw_job() {
  Random& random = simulation_.random();
  const auto one_of = [&](auto... choices) {
    return std::array{choices...}[random.below(sizeof...(choices))];
  };
  pb::Job job;
  parse_text(one_of(R"(model: "lr")", R"(model: "bow" dim: 4 hidden: 4)",
                    R"(model: "fm" dim: 2 schedule: "linear")"),
             "job", job);
  if (random.below(5) == 0) job.mutable_input()->set_pipe("cat");
  job.set_mode(one_of("async", "async", "sync", "sync", "geo"));
  if (parse_mode(job.mode()) != Mode::kGeo)
    job.mutable_optimizer()->set_name(one_of("adam", "adagrad", "ftrl"));
  job.set_passes(1 + random.below(3));
  job.set_batch_size(3 + random.below(4));
  job.set_push_every(one_of(1U, 1U, 2U));
  job.set_sync_batches(1 + random.below(4));
  if (parse_mode(job.mode()) == Mode::kAsync) job.set_dense_every(one_of(1U, 2U, 3U));
  if (parse_mode(job.mode()) != Mode::kSync) job.set_wire_precision(one_of("float32", "bf16"));
  job.set_staleness(random.below(3));
  job.set_shuffle_records(one_of(10U, 30U, 1000U));
  job.set_task_bytes(one_of(300U, 600U, 100'000U));
  job.set_partitions(3 + random.below(3));
  job.set_save_every_pass(random.below(4) == 0);
  job.set_checkpoint_seconds(one_of(0.001, 0.004, 0.02, 1.0));
  if (random.below(10) == 0) job.set_max_failed_tasks(1);
  if (random.below(3) == 0) job.set_cache(true);
  if (random.below(5) == 0) {
    job.add_valid("test");
    job.set_patience(1);
  }
  return job;
}

Program JobWorkload::user(const Address& master) {
  const auto start = [self = shared_from_this(), master](const Machine& machine) {
    self->submit(machine, master, self->simulation_.random().next());
    return Process();
  };
  return {"user", start, true};
}

void JobWorkload::submit(const Machine& machine, const Address& master, uint64_t token) {
  if (is_done()) return;
  pb::Submit request;
  *request.mutable_plan() = plans_[summaries_.size()];
  request.set_token(token);
  submit_plan(
      simulation_, machine, master, request, [this](const pb::Summary& summary) { hear(summary); },
      [=, this](uint64_t next) { submit(machine, master, next); });
}

void JobWorkload::hear(const pb::Summary& summary) {
  if (!summary.has_failure()) return summaries_.push_back(summary);
  const std::string& why = summary.failure();
  spdlog::info("the job failed: {}", why);
  given_up_ = (damaged_ && mentions(why, "no checkpoint can be loaded")) ||
              (!keeps_state_ && second_has_failed_ && mentions(why, "hold no finished job"));
  second_has_failed_ = !summaries_.empty();
  simulation_.check(given_up_ || is_failure_by_faults(why),
                    "a job failed that should have gone on: " + why);
}

uint64_t JobWorkload::check_counts(const std::string& folder, uint64_t passes) const {
  const IdCounts saved = trained_counts(simulation_.disk(), folder);
  // A worker that joins late adds its file only to the remaining passes, so the number of times
  // that it was trained has to be read from the model.
  const auto& [some_id, some_count] = *brought_rows_.counts.begin();
  const uint64_t brought = saved.contains(some_id) ? saved.at(some_id) / some_count : 0;
  simulation_.check(brought <= passes, folder + " has trained the brought file too often");
  IdCounts wanted;
  for (const auto& [id, count] : train_.counts) wanted[id] = count * passes;
  for (const auto& [id, count] : brought_rows_.counts) {
    if (brought > 0) wanted[id] = count * brought;
  }
  require_counts(folder, saved, wanted);
  return brought;
}

uint64_t JobWorkload::count_groups(const pb::Job& job, const Tasks& tasks) const {
  const uint64_t records_in_group = uint64_t{job.batch_size()} * batches_in_group(job);
  uint64_t groups = 0;
  for (const pb::Task& task : tasks) {
    const auto file = files_.find(task.path());
    if (file == files_.end()) continue;
    // A task has the lines that start in its range, and a line starts after each newline.
    const std::string text = "\n" + file->second;
    const uint64_t end = task.has_end() ? task.end() : file->second.size();
    const auto rows = std::ranges::count(text.substr(task.begin(), end - task.begin()), '\n');
    groups += (static_cast<uint64_t>(rows) + records_in_group - 1) / records_in_group;
  }
  return groups;
}

void JobWorkload::check_dense_updates(const pb::Plan& plan, uint64_t passes,
                                      uint64_t brought) const {
  const pb::Job& job = plan.job();
  const uint64_t wanted =
      passes * count_groups(job, plan.train()) + brought * count_groups(job, brought_tasks_);
  const pb::SavedModel model = read_model(simulation_.disk(), job.output());
  for (const pb::SavedPartition& partition : model.partitions()) {
    const uint64_t updates = partition.steps() - partition.sparse_only_steps();
    simulation_.check(
        updates == wanted,
        fmt::format("the dense weights had {} updates, and the input says {}", updates, wanted));
  }
}

void JobWorkload::check() const {
  for (size_t i = 0; i < summaries_.size(); ++i) {
    const pb::Job& job = plans_[i].job();
    const pb::Summary& summary = summaries_[i];
    const uint64_t earlier = i * summaries_[0].passes();
    const uint32_t kept = job.valid().empty() ? job.passes() : summary.best_pass();
    const uint32_t passes = std::min(kept + 1, job.passes());
    const uint64_t brought = check_counts(job.output(), earlier + kept);
    if (job.dense_every() > 1) check_dense_updates(plans_[i], earlier + kept, brought);
    for (uint32_t pass = 1; job.save_every_pass() && pass <= passes; ++pass) {
      check_counts(fmt::format("{}/pass-{}", job.output(), pass), earlier + pass);
    }
    const uint64_t records = train_.records * passes + brought_rows_.records * brought;
    simulation_.check(
        summary.records_trained() == records && summary.test().records() == kTestRecords,
        fmt::format("the summary counts {} and {} records, and not {} and {}",
                    summary.records_trained(), summary.test().records(), records, kTestRecords));
    simulation_.check(holds_model(simulation_.disk(), job.output(), summary.model_digest()),
                      "the saved model is not the summary's");
    simulation_.check(
        std::cmp_equal(summary.skipped_size(), job.max_failed_tasks()) && summary.changed().empty(),
        "the summary lists the wrong tasks as skipped or changed");
  }
  if (given_up_ || parse_mode(plans_[0].job().mode()) != Mode::kSync) return;
  simulation_.check(summaries_.back().model_digest() == calm_digest(),
                    "the model differs from that of one process with no faults");
}

std::string JobWorkload::calm_digest() const {
  std::string digest;
  Simulation::of(0, [&](Simulation& calm) {
    calm.disk().files = files_;
    calm.add({"alone", [&](const Machine& machine) {
                auto roles =
                    std::make_shared<Roles>(machine.system, machine.host, Threads::kScheduler,
                                            lone_node(), &machine.transport);
                return Process{roles};
              }});
    const auto twin = std::shared_ptr<JobWorkload>(new JobWorkload(calm, plans_));
    for (pb::Plan& plan : twin->plans_) plan.mutable_job()->clear_cache();
    calm.add(twin->user({"alone", 7000}));
    calm.run_calmly([&] { return twin->is_done(); });
    digest = twin->summaries_.back().model_digest();
  });
  return digest;
}

}  // namespace troupe
