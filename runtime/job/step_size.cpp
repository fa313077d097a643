#include "runtime/job/step_size.hpp"

#include <bit>

#include "runtime/base/error.hpp"
#include "runtime/base/mode.hpp"
#include "runtime/data/input/task_reader.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/params/optimizers/optimizer.hpp"

namespace troupe {
namespace {

/// troupe makes steps larger only as far as the job still has this many of them.
constexpr uint64_t kEnoughSteps = 8192;
constexpr uint64_t kLargestChosenStep = 64;
/// Merging more batches than this into one update draws a warning, if few updates are left.
constexpr uint32_t kHarmlessMerge = 8;
constexpr uint64_t kFewUpdates = 200;
/// A step may hold at most this many records, as validation demands of the user's settings.
constexpr uint64_t kMaxRecordsInStep = 1 << 22;

/// Estimates the batches of all passes from the size of the files and the length of the first
/// records. It counts too few in compressed files. It gives up on pipe commands, remote files and
/// files that workers bring, which cannot be sampled here.
std::optional<uint64_t> estimate_batches(const Host& host, const pb::Plan& plan) {
  const pb::Job& job = plan.job();
  if (plan.train().empty() || plan.train(0).remote() || !job.input().pipe().empty())
    return std::nullopt;
  constexpr size_t kSampled = 256;
  const auto sample = first_records(host, job.input(), plan.train(0), kSampled);
  if (!sample) return std::nullopt;
  uint64_t sampled_bytes = 0;
  for (const Line& line : sample->lines) sampled_bytes += line.text.size() + 1;
  uint64_t bytes = 0;
  uint64_t parquet_rows = 0;
  for (const pb::Task& task : plan.train()) {
    if (task.has_end_record()) {
      parquet_rows += task.end_record() - task.first_record();
    } else if (task.begin() == 0) {
      bytes += task.file_bytes();
    }
  }
  return (parquet_rows + bytes * sample->lines.size() / sampled_bytes) * job.passes() /
         job.batch_size();
}

/// Whether the model is one that SGD trains about as well as its own first choice of optimiser.
bool suits_sgd(const pb::Graph& graph) {
  return !graph.optimizer().empty() && graph.optimizer(0).name() == "sgd";
}

}  // namespace

void choose_sync_batches(const Host& host, pb::Plan& plan) {
  pb::Job& job = *plan.mutable_job();
  // The gradients of a step are added. Only an optimiser whose steps shrink as gradients add up
  // takes a larger sum in its stride.
  if (parse_mode(job.mode()) != Mode::kSync || job.has_sync_batches() ||
      !find_optimizer(job.optimizer().name()).steps_shrink)
    return;
  const uint64_t runs = estimate_batches(host, plan).value_or(0) / job.push_every();
  const uint64_t most = kMaxRecordsInStep / job.batch_size() / job.push_every();
  const uint64_t size = std::bit_floor(std::min({runs / kEnoughSteps, kLargestChosenStep, most}));
  if (size <= job.sync_batches()) return;
  job.set_sync_batches(static_cast<uint32_t>(size));
  plan.set_chose_sync_batches(true);
}

std::vector<std::string> advice_on_concurrency(const Host& host, const pb::Plan& plan) {
  const pb::Job& job = plan.job();
  const Mode mode = parse_mode(job.mode());
  std::vector<std::string> advice;
  if (plan.only_test()) return advice;
  if (mode != Mode::kSync && job.ramp_runs() < pb::Job::default_instance().ramp_runs() / 2) {
    advice.push_back(
        fmt::format("with ramp_runs={}, many threads train at once from the start, which can make "
                    "the model worse\n"
                    "  leave ramp_runs out, unless you are measuring speed",
                    job.ramp_runs()));
  }
  if (mode == Mode::kGeo) {
    if (suits_sgd(job.graph())) return advice;
    advice.push_back(fmt::format(
        "--mode geo trains with plain SGD, which is likely to give model {} a worse score\n"
        "  leave out --mode; to send less over the network, pass --push-every 4",
        quote(job.graph().name())));
    return advice;
  }
  const uint32_t merged = batches_together(job);
  if (merged <= kHarmlessMerge || plan.chose_sync_batches()) return advice;
  const char* flags = mode == Mode::kSync ? "--sync-batches or --push-every" : "--push-every";
  if (job.optimizer().name() == "sgd") {
    advice.push_back(
        fmt::format("the gradients of {0} batches are added into one update, so SGD takes steps "
                    "{0} times as long\n"
                    "  lower {1}, or lower --learning-rate",
                    merged, flags));
  } else if (const auto batches = estimate_batches(host, plan);
             batches && *batches / merged < kFewUpdates) {
    advice.push_back(fmt::format(
        "{} batches make one update, which leaves this job too few updates to learn well\n"
        "  lower {}, or raise --passes",
        merged, flags));
  }
  return advice;
}

}  // namespace troupe
