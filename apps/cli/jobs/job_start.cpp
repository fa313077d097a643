#include "apps/cli/jobs/job_start.hpp"

#include <spdlog/spdlog.h>

#include <filesystem>

#include "apps/cli/flags/job_flags.hpp"
#include "apps/cli/terminal/json.hpp"
#include "apps/cli/terminal/warning_log.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/data/stream/stream_source.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/job/resolve_stream.hpp"
#include "runtime/job/resume_check.hpp"
#include "runtime/job/stream_request.hpp"
#include "runtime/master/cluster/job_record.hpp"

namespace troupe::cli {
namespace {

pb::Job with_absolute_output(pb::Job job) {
  if (!job.output().empty()) job.set_output(absolute_path(job.output()));
  return job;
}

}  // namespace

std::optional<pb::Job> JobStart::resolve(const pb::Job& asked) {
  if (!is_stream(asked)) {
    if (master_ == nullptr) return job_of(arguments_, host_, asked);
    return job_of(arguments_, host_, asked,
                  [&] { return master_->ask<pb::LastJob>(pb::LastJobRequest()).job(); });
  }
  const pb::Job request = request_of(asked);
  std::optional<pb::Job> job = start_stream(with_absolute_output(request));
  if (!job) {
    finish();
    spdlog::warn("no record has arrived, so there is no model");
    if (arguments_.has("--json"))
      print_json({{"records_trained", 0}, {"warnings", logged_warnings()}});
    return std::nullopt;
  }
  job->set_output(request.output());
  if (!arguments_.has("--print-job")) return job;
  *job->mutable_train() = request.train();
  job->mutable_stream()->clear_spooled();
  print_job(arguments_, std::move(*job));
  return std::nullopt;
}

std::optional<pb::Job> JobStart::resolve_for_node(const pb::Job& asked) {
  return is_stream(asked) ? request_of(asked) : resolve(asked);
}

void JobStart::finish() {
  if (spooler_) spooler_->finish();
  spooler_.reset();
  if (shared_spool_.empty()) return;
  const auto is_marker = [](const std::string& name) { return name == kSpoolEndMarker; };
  if (std::ranges::all_of(host_.disk.list(shared_spool_), is_marker))
    std::filesystem::remove_all(shared_spool_);
}

bool JobStart::is_stream(const pb::Job& asked) const {
  return asks_for_stream(with_settings(asked, arguments_.all("--set")));
}

pb::Job JobStart::request_of(const pb::Job& asked) const {
  pb::Job job = with_settings(asked, arguments_.all("--set"));
  const auto is_pipe = [&](const std::string& path) {
    return StdinSpooler::is_needed_for(host_.disk, path);
  };
  if (std::ranges::any_of(job.train(), is_pipe)) {
    if (job.train_size() > 1)
      throw UsageError("with --watch, stdin or a pipe must be the only --train of its job");
    job.mutable_stream()->set_spooled(true);
  }
  if (std::ranges::any_of(job.valid(), is_pipe))
    throw UsageError("a stream reads --valid again and again\n  write it to a file");
  if (job.stream().delete_trained() && master_ == nullptr && !arguments_.has("--state"))
    throw UsageError("--delete-trained needs --state, or a crash would lose the deleted records");
  return stream_request(host_, std::move(job), graph_settings(arguments_.all("--set")));
}

std::optional<pb::Job> JobStart::start_stream(pb::Job request) {
  std::string state = arguments_.has("--print-job") ? "" : arguments_.text("--state");
  if (!state.empty()) state = absolute_path(state);
  // This is checked now, and not only once the first records have come.
  if (master_ == nullptr && arguments_.has("--checkpoint-every")) state_of(arguments_, request);
  const std::string pipe = request.train(0);
  if (request.stream().spooled()) request.set_train(0, spool_folder(request, state));
  const std::optional<pb::Job> stored = stream_to_resume(request, state);
  if (request.stream().spooled()) {
    spooler_.emplace(host_.disk, pipe, request.train(0),
                     stored ? stored->input() : known_input(host_.disk, request));
  }
  if (stored) return resumed_stream(*stored, request);
  return resolve_stream(host_, request, arguments_.all("--set"), state);
}

std::optional<pb::Job> JobStart::stream_to_resume(const pb::Job& request,
                                                  const std::string& state) const {
  if (master_ != nullptr) {
    pb::LastJobRequest question;
    question.set_stream(true);
    const auto last = master_->ask<pb::LastJob>(question);
    const bool resumes = last.has_job() && !difference_of_streams(last.job(), request);
    return resumes ? std::optional(last.job()) : std::nullopt;
  }
  auto stored = state.empty() ? std::nullopt : unfinished_stream(host_.disk, state);
  if (const auto how = stored ? difference_of_streams(*stored, request) : std::nullopt) {
    throw Error(
        "{}: it holds an unfinished job, and this is another: {}\n  run that job as it was to "
        "resume it, or choose another --state and start from its model with --init-from",
        arguments_.text("--state"), *how);
  }
  return stored;
}

std::string JobStart::spool_folder(const pb::Job& request, const std::string& state) {
  if (!state.empty()) return join_path(state, "spool");
  if (master_ == nullptr || arguments_.has("--print-job")) return temporary_spool_.emplace().path();
  // The same command must find the same folder, and the cluster's nodes must be able to read it.
  const uint64_t command = stable_hash(request.output(), request.choices().request());
  return shared_spool_ = absolute_path(fmt::format("troupe-spool-{:016x}", command));
}

}  // namespace troupe::cli
