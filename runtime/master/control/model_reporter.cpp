#include "runtime/master/control/model_reporter.hpp"

#include <spdlog/spdlog.h>

#include "runtime/job/stages/verdict.hpp"
#include "runtime/master/cluster/log_tail.hpp"
#include "runtime/master/job/report/report.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {

void ModelReporter::begin_job() {
  if (context_.log) first_line_ = context_.log->next_line();
}

std::vector<std::string> ModelReporter::warnings(const pb::Plan& plan,
                                                 const pb::Summary& summary) const {
  std::vector<std::string> all;
  const auto add = [&](const auto& more) {
    for (const std::string& warning : more) {
      if (std::ranges::find(all, warning) == all.end()) all.push_back(warning);
    }
  };
  add(plan.warnings());
  if (context_.log) add(context_.log->warnings_from(first_line_));
  if (!summary.has_failure() && summary.has_train()) add(warnings_about(plan.job(), summary));
  return all;
}

void ModelReporter::model_saved(const RunningJob& running) const {
  if (const StreamAccount* stream = running.results().stream()) {
    if (stream->is_published())
      leave_report(running, running.job().output(), running.results().summary(), false);
    return;
  }
  const std::string& folder = running.stage().folder();
  pb::Summary summary = running.results().summary();
  if (folder != running.job().output()) {
    // The held-out scores are those of the model in the output folder, and not of this one.
    summary.clear_valid();
    summary.clear_best_pass();
    summary.clear_test();
    summary.clear_calibration();
    summary.set_model_digest(model_digest(running.results().model()));
  } else if (!summary.has_valid()) {
    // This is the job's last stage, so `job_finished` follows at once.
    return;
  }
  leave_report(running, folder, std::move(summary), false);
}

void ModelReporter::job_finished(const RunningJob& running, const pb::Summary& summary) const {
  const std::string& folder = running.job().output();
  if (folder.empty() || running.inputs().plan().only_test()) return;
  // The folder of a stream may hold a pinned version, or no model yet.
  const StreamAccount* stream = running.results().stream();
  if (stream != nullptr && !stream->is_published()) return;
  leave_report(running, folder, summary, true);
  if (running.results().history().empty()) return;
  context_.io.offload(
      [&disk = context_.host.disk, folder, samples = running.results().history()] {
        write_history(disk, folder, samples);
      },
      [] {},
      [](const std::string& reason) { spdlog::warn("the model has no history: {}", reason); });
}

void ModelReporter::leave_report(const RunningJob& running, const std::string& folder,
                                 pb::Summary summary, bool is_final) const {
  // Until the job has more to tell, a starting model keeps the report of its own training.
  const bool may_stay = !is_final && kept_starting_model(summary);
  const std::string digest = summary.model_digest();
  std::vector<std::string> all = warnings(running.inputs().plan(), summary);
  std::string html = report_as_html(
      {running.job(), std::move(summary), running.results().history(), std::move(all), is_final});
  context_.io.offload(
      [&disk = context_.host.disk, folder, may_stay, digest, html = std::move(html)] {
        if (!may_stay || !has_report_of(disk, folder, digest)) write_report(disk, folder, html);
      },
      [] {},
      [](const std::string& reason) { spdlog::warn("the model has no report: {}", reason); });
}

}  // namespace troupe
