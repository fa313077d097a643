#include "apps/python/native/session.hpp"

#include "apps/cli/jobs/run_job.hpp"
#include "apps/cli/run.hpp"
#include "apps/cli/terminal/progress.hpp"
#include "apps/cli/terminal/warning_log.hpp"
#include "apps/python/native/gil.hpp"
#include "apps/python/native/proto_json.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/job/resolve.hpp"

namespace troupe::python {

Session::Session(const std::string& master, const Security& security) {
  if (master.empty()) return;
  master_.emplace(transport_.emplace(security), Address::parse(master), Seconds(300),
                  check_signals);
}

std::string Session::train(const std::string& job) {
  const std::lock_guard lock(mutex_);
  return json_of(run(plan_of(from_json<pb::Job>(job))));
}

void Session::save(const std::string& job, uint32_t passes, uint64_t records) {
  const std::lock_guard lock(mutex_);
  const auto asked = from_json<pb::Job>(job);
  pb::Plan plan =
      asked.output().empty() ? plan_of(asked, [this] { return failed_job(); }) : plan_of(asked);
  plan.mutable_job()->set_workers(0);
  plan.mutable_only_save()->set_passes(passes);
  plan.mutable_only_save()->set_records_trained(records);
  run(plan);
}

std::optional<pb::Job> Session::finished_job() {
  if (!master_) return node_ ? node_->last_job() : std::nullopt;
  try {
    return master_->ask<pb::LastJob>(pb::LastJobRequest()).job();
  } catch (const Error&) {
    // If the master cannot be reached, the request that follows reports that.
    return std::nullopt;
  }
}

pb::Job Session::failed_job() {
  if (!finished_job()) {
    if (master_) return master_->ask<pb::Live>(pb::LiveRequest()).job();
    if (auto live = node_ ? node_->live_job() : std::nullopt) return std::move(*live);
  }
  throw Error("no failed run has left parameters");
}

pb::Plan Session::plan_of(const pb::Job& job, const std::function<pb::Job()>& parent) {
  const Host& host = machine_.host;
  cli::forget_warnings();
  return cli::plan_for_cluster(host, resolve_job(host, job, {.last_job = parent}));
}

pb::Plan Session::plan_of(const pb::Job& job) {
  return plan_of(job, [this] {
    if (master_) return master_->ask<pb::LastJob>(pb::LastJobRequest()).job();
    if (auto last = finished_job()) return std::move(*last);
    throw Error(
        "the parameters were lost with a run that did not finish\n  run the startup program again, "
        "or load a saved model");
  });
}

pb::Summary Session::run(const pb::Plan& plan) {
  const Host& host = machine_.host;
  if (master_) return cli::run_on_cluster(host, plan, *master_);
  cli::keep_freed_memory();
  if (!node_) node_.emplace(host, usable_cores(), "", nullptr, cli::kept_warnings());
  cli::Progress progress(host.clock);
  try {
    return node_->run(plan, [&](const pb::Status& status) {
      check_signals();
      progress.show(status);
      return true;
    });
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {
    // The job is still running after an interruption.
    try {
      node_->cancel();
    } catch (const Error&) {
      node_.reset();
    }
    throw;
  }
}

}  // namespace troupe::python
