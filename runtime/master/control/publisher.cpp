#include "runtime/master/control/publisher.hpp"

#include <spdlog/spdlog.h>

#include "runtime/storage/publication.hpp"

namespace troupe {
namespace {

/// Decides whether servers get a checkpoint. A job's first one has only its initial weights.
bool is_fit_to_serve(const pb::Checkpoint& checkpoint) { return has_trained(&checkpoint); }

void offload_publication(const MasterContext& context, Callback work) {
  context.io.offload(
      std::move(work), [] {},
      [](const std::string& why) {
        spdlog::warn("servers that follow this job miss an update: {}", why);
      });
}

}  // namespace

void publish_to_servers(const MasterContext& context, const JobRecord& record) {
  const pb::Checkpoint& checkpoint = *record.checkpoint();
  if (!is_fit_to_serve(checkpoint)) return;
  offload_publication(
      context, [&disk = context.host.disk, state = context.state, job = record.job_of(checkpoint),
                tables = checkpoint.tables()]() mutable {
        publish_checkpoint(disk, state, std::move(job), std::move(tables));
      });
}

void publish_to_servers(const MasterContext& context, const pb::Summary& summary) {
  offload_publication(
      context, [&disk = context.host.disk, state = context.state, digest = summary.model_digest()] {
        publish_end(disk, state, digest);
      });
}

}  // namespace troupe
