#include "runtime/job/resolve_stream.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/job/first_records.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/job/stages/job_scan.hpp"

namespace troupe {
namespace {

void require_model_for_stream(const pb::Job& job) {
  const LossNeeds needs(job.graph());
  if (needs.ranks_items || !needs.drawn_from.empty() || !needs.triple.empty()) {
    throw UsageError(
        "model {} cannot learn from a stream, because it must list its {} before training\n  "
        "train it on files, and again with --init-from when there are more",
        quote(job.graph().name()), needs.ranks_items ? "items" : "vocabulary");
  }
  if (!job.dictionary().ids().empty()) {
    throw UsageError(
        "{}: the model has a fixed vocabulary, so it cannot learn from a stream\n  start from a "
        "model that was trained without --min-count",
        job.init_from());
  }
}

}  // namespace

std::optional<pb::Job> resolve_stream(const Host& host, const pb::Job& request,
                                      const std::vector<std::string>& settings,
                                      const std::string& state) {
  FirstRecords first(host, request, state);
  if (!first.await()) return std::nullopt;
  pb::Job job = request;
  *job.mutable_train() = first.paths();
  job = resolve_job(host, std::move(job),
                    {.settings = graph_settings(settings), .fitting = Fitting::kInput});
  require_model_for_stream(job);
  if (!first.paths().empty()) {
    *job.mutable_input() =
        scanned_input(host, job, whole_files(host, job.input(), first.paths(), Listing::kQuiet));
  }
  *job.mutable_train() = request.train();
  if (auto layout = first.layout(job.input()))
    *job.mutable_stream()->mutable_layout() = std::move(*layout);
  if (!request.has_model() && !request.has_graph() && !request.has_init_from())
    spdlog::info("chose the model {}; --model chooses", job.graph().name());
  if (job.evict_after() == 0)
    spdlog::info("the model keeps every id that it meets; --evict-after bounds its size");
  return job;
}

}  // namespace troupe
