#include "runtime/job/inherit.hpp"

#include <spdlog/spdlog.h>

#include "runtime/data/feed.hpp"
#include "runtime/data/format.hpp"
#include "runtime/error.hpp"

namespace troupe {
namespace {

std::string describe(const pb::Input& input, const Schema& schema) {
  std::vector<std::string> floats;
  for (const FloatSlot& slot : schema.float_slots) {
    floats.push_back(fmt::format("{}[{}]", slot.name, slot.width));
  }
  return fmt::format("{} with id slots {}; float slots {}; classes {}", input.format(),
                     list_names(schema.id_slots), list_names(floats), list_names(schema.classes));
}

}  // namespace

pb::Job inheritance(const pb::Job& parent) {
  pb::Job job;
  *job.mutable_graph() = parent.graph();
  *job.mutable_input() = parent.input();
  job.mutable_input()->clear_pipe();
  *job.mutable_optimizer() = parent.optimizer();
  job.set_batch_size(parent.batch_size());
  job.set_shuffle_records(parent.shuffle_records());
  job.set_task_bytes(parent.task_bytes());
  job.set_partitions(parent.partitions());
  return job;
}

void reconcile_with_parent(pb::Job& job, const pb::Job& parent) {
  const Schema theirs = schema_of(parent.input());
  if (job.input().has_feed()) {
    std::vector<uint32_t> widths;
    for (const FloatSlot& slot : theirs.float_slots) {
      widths.push_back(static_cast<uint32_t>(slot.width));
    }
    set_float_widths(*job.mutable_input(), widths);
  }
  const Schema ours = schema_of(job.input());
  if (job.input().format() != parent.input().format() || ours != theirs) {
    throw Error("{}: the model was trained on other input\n  the model: {}\n  this job: {}",
                job.init_from(), describe(parent.input(), theirs), describe(job.input(), ours));
  }
  if (!parent.input().pipe().empty() && !job.input().has_pipe()) {
    spdlog::warn(
        "the model was trained through the pipe command `{}`, which is not run unless you "
        "pass it with --pipe",
        parent.input().pipe());
  }
  if (job.optimizer().name() != parent.optimizer().name()) {
    spdlog::warn("the model was trained with {}, so {} starts with no state",
                 parent.optimizer().name(), job.optimizer().name());
  }
}

}  // namespace troupe
