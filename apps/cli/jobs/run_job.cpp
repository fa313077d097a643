#include "apps/cli/jobs/run_job.hpp"

#include <spdlog/spdlog.h>

#include "actors/startup/lone_node.hpp"
#include "apps/cli/status/server.hpp"
#include "apps/cli/terminal/progress.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "apps/cli/terminal/warning_log.hpp"
#include "runtime/data/input/split.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/job/plan.hpp"
#include "runtime/job/resume_check.hpp"
#include "runtime/job/step_size.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {
namespace {

/// Plans a job, and passes on what the command has warned of, for the job's report.
pb::Plan plan_with_warnings(const Host& host, const pb::Job& job, const std::string& work_folder) {
  pb::Plan plan = make_plan(host, job, work_folder);
  for (const std::string& warning : logged_warnings()) plan.add_warnings(warning);
  return plan;
}

}  // namespace

pb::Summary run_here(const Arguments& arguments, const Host& host, pb::Job job,
                     const std::string& state, const std::shared_ptr<Cache>& cache,
                     const JobFolders* folders) {
  if (job.workers() > 1) throw UsageError("--workers needs --master");
  if (!job.has_threads()) job.set_threads(usable_cores());
  std::optional<TempFolder> scratch;
  const std::string work_folder = folders != nullptr             ? folders->work_folder()
                                  : job.input().builds_history() ? scratch.emplace().path()
                                                                 : "";
  const bool is_plain = state.empty() && !job.has_stream();
  pb::Plan plan = is_plain ? plan_with_warnings(host, job, work_folder)
                           : plan_for_cluster(host, job, !state.empty(), folders);
  if (is_plain && folders != nullptr) folders->redirect(plan);
  name_temporary_files(plan);
  spdlog::debug("tasks: {} to train, {} to test; threads: {}", plan.train_size(), plan.test_size(),
                job.threads());
  catch_signals();
  Progress progress(host.clock);
  try {
    LoneNode node(host, job.threads(), state, cache, kept_warnings());
    const auto page = serve_status(arguments, {[&] { return node.health(); }});
    return node.run(plan, [&](const pb::Status& status) {
      if (state.empty()) check_signals();
      progress.show(status);
      return !has_signal();
    });
  } catch (const Error&) {
    if (has_signal()) discard_interrupted_save(host.disk, plan.job().output());
    check_signals_for(state);
    throw;
  }
}

pb::Plan plan_for_cluster(const Host& host, pb::Job job, bool resumable,
                          const JobFolders* folders) {
  const auto make_absolute = [](std::string& path) { path = absolute_path(path); };
  if (!job.output().empty() && (folders == nullptr || !folders->has_remote_output()))
    make_absolute(*job.mutable_output());
  if (job.has_init_from() && (folders == nullptr || !folders->has_remote_start()))
    make_absolute(*job.mutable_init_from());
  if (job.has_init_vectors()) make_absolute(*job.mutable_init_vectors());
  // The files are listed before the patterns are made absolute, because the working folder's name
  // might itself contain pattern characters.
  pb::Plan plan = plan_with_warnings(host, job, folders != nullptr ? folders->work_folder() : "");
  for (Tasks* tasks : {plan.mutable_train(), plan.mutable_test(), plan.mutable_valid()}) {
    for (pb::Task& task : *tasks) {
      if (!task.remote()) make_absolute(*task.mutable_path());
    }
  }
  for (Paths* paths : {plan.mutable_job()->mutable_train(), plan.mutable_job()->mutable_test(),
                       plan.mutable_job()->mutable_valid()}) {
    // The sources of a stream are settled already, and may be a topic.
    if (job.has_stream() && paths == &plan.job().train()) continue;
    for (std::string& path : *paths) {
      if (!job.input().has_storage() || host.disk.info(path)) make_absolute(path);
    }
  }
  plan.set_only_test(false);
  if (resumable) stamp_files(host.disk, plan);
  if (folders != nullptr) folders->redirect(plan);
  return plan;
}

void name_temporary_files(pb::Plan& plan) {
  pb::Job& job = *plan.mutable_job();
  // The master looks for a stream's files under these very paths.
  if (job.has_stream()) return;
  for (Paths* paths : {job.mutable_train(), job.mutable_test(), job.mutable_valid()}) {
    for (std::string& path : *paths) {
      if (TempFolder::is_temporary(path))
        path = fmt::format("({})", path.substr(path.rfind('/') + 1));
    }
  }
}

void discard_interrupted_save(Disk& disk, const std::string& output) {
  try {
    const auto claim = output.empty() || !disk.info(output) ? nullptr : disk.lock(output);
    if (!claim) return;
    remove_unsaved_files(disk, output);
    for (const std::string& name : disk.list(output)) {
      if (!name.starts_with("pass-") && name != "untested") continue;
      const std::string folder = join_path(output, name);
      if (const auto inner = disk.lock(folder)) remove_unsaved_files(disk, folder);
    }
  } catch (const Error& error) {
    spdlog::debug("the files of an unfinished save are left until the next one: {}", error.what());
  }
}

pb::Summary run_on_cluster(const Host& host, pb::Plan plan, MasterCaller& master,
                           uint32_t workers_here) {
  // The workers' machines are taken to be like this one.
  const pb::Job& job = plan.job();
  const uint32_t each =
      job.has_threads() ? job.threads() : std::max(usable_cores() / workers_here, 1U);
  choose_dense_every(host, plan, uint64_t{job.workers()} * each);
  Progress progress(host.clock);
  return master.run(plan, [&](const pb::ClusterStatus& status) {
    status.state() == pb::ClusterStatus::RUNNING ? progress.show(status.job())
                                                 : progress.wait(status.job().doing());
  });
}

}  // namespace troupe::cli
