#include "runtime/job/plan.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/data/events/prepare_events.hpp"
#include "runtime/data/input/batch_maker.hpp"
#include "runtime/data/input/split.hpp"
#include "runtime/data/input/task_reader.hpp"
#include "runtime/job/fit_graph.hpp"
#include "runtime/job/stages/job_scan.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/job/step_size.hpp"
#include "runtime/nn/network.hpp"

namespace troupe {

namespace {

/// Parses the first row of each file, so that a file of the wrong kind fails the job now and not
/// hours later. It runs no commands, so piped and remote files are not checked.
void check_first_rows(const Host& host, const pb::Job& job, const Tasks& tasks, RowUse use) {
  if (!job.input().pipe().empty() || job.max_bad_rows() > 0) return;
  RowParser parser(job.input(), Labels::kRequired);
  for (const pb::Task& task : tasks) {
    const auto window =
        task.begin() == 0 && !task.remote() ? first_records(host, job.input(), task) : std::nullopt;
    if (!window) continue;
    const Line& line = window->lines[0];
    parser.use(*window);
    try {
      Record record;
      parser.parse(line.text, record);
      if (use == RowUse::kTrain) require_weight(record, job.input().weight());
    } catch (const Error& error) {
      fail_on_first_row(host, job.input(), task, LineLocator(host.disk).locate(*window, line),
                        error.what());
    }
  }
}

void check_that_inputs_are_read(const pb::Job& job) {
  const std::vector<std::string> unread = unread_inputs(job);
  if (unread.empty()) return;
  const std::string message = fmt::format(
      "model {} does not read {}\n  choose another --model, or leave {} out with --use-slots or "
      "--ignore",
      quote(job.graph().name()), list_names(unread, 20), unread.size() == 1 ? "it" : "them");
  const Schema schema = schema_of(job.input());
  if (schema.id_slots.empty() && unread.size() == schema.float_slots.size())
    throw UsageError("{}", message);
  spdlog::warn(message);
}

void warn_of_earlier_passes(Disk& disk, const pb::Job& job) {
  if (job.output().empty()) return;
  const std::string stale = pass_folder(job, job.save_every_pass() ? job.passes() + 1 : 1);
  if (disk.info(stale))
    spdlog::warn("{} is from an earlier job, and this job will not replace it", stale);
}

pb::Plan plan_of_files(const Host& host, const pb::Job& job) {
  if (!Scanner(scan_settings_of(job)).wants_shape()) tables_of(job.graph(), job.input());
  pb::Plan plan;
  *plan.mutable_job() = job;
  plan.set_only_test(job.train().empty());
  if (!job.train().empty() && !job.has_stream())
    *plan.mutable_train() = split_into_tasks(host, job.input(), job.train(), TaskSize::of(job));
  if (!job.test().empty())
    *plan.mutable_test() = split_into_tasks(host, job.input(), job.test(), TaskSize::of(job));
  if (!job.valid().empty())
    *plan.mutable_valid() = split_into_tasks(host, job.input(), job.valid(), TaskSize::of(job));
  check_first_rows(host, job, plan.train(), RowUse::kTrain);
  check_first_rows(host, job, plan.valid(), RowUse::kScore);
  check_first_rows(host, job, plan.test(), RowUse::kScore);
  if (!plan.only_test()) check_that_inputs_are_read(job);
  warn_of_earlier_passes(host.disk, job);
  choose_sync_batches(host, plan);
  for (const std::string& advice : advice_on_concurrency(host, plan)) spdlog::warn(advice);
  return plan;
}

}  // namespace

pb::Plan make_plan(const Host& host, const pb::Job& job, const std::string& work_folder) {
  if (!LossNeeds(job.graph()).ranks_items) return plan_of_files(host, job);
  if (job.input().builds_history() && work_folder.empty())
    throw UsageError("histories cannot be built here\n  pass rows with a --history column");
  // A fault in the graph is reported before the events are sorted.
  tables_of(job.graph(), job.input());
  BadRowLog bad_rows(host.disk, job.max_bad_rows(), job.output());
  pb::Plan plan = plan_of_files(host, prepare_events(host, job, work_folder, bad_rows));
  plan.set_bad_events(bad_rows.count());
  plan.set_bad_event_bytes(bad_rows.bytes());
  *plan.mutable_job()->mutable_train() = job.train();
  *plan.mutable_job()->mutable_valid() = job.valid();
  *plan.mutable_job()->mutable_test() = job.test();
  return plan;
}

}  // namespace troupe
