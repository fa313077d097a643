#include "runtime/job/step_size.hpp"

#include <spdlog/spdlog.h>

#include <bit>

#include "runtime/base/error.hpp"
#include "runtime/base/mode.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/formats/paddle_feed.hpp"
#include "runtime/data/input/task_reader.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/nn/network.hpp"
#include "runtime/params/optimizers/optimizer.hpp"
#include "runtime/params/tables/store_settings.hpp"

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

/// troupe exchanges the dense parameters less often only until kDenseFloatsForRecord of them travel
/// for each record. Larger groups cost a little quality, so the job must still have
/// kEnoughDenseUpdates groups, and kRecordsForGroupedRun records for each run of one group.
constexpr uint64_t kEnoughDenseUpdates = 256;
constexpr uint64_t kRecordsForGroupedRun = 1 << 17;
constexpr uint64_t kDenseFloatsForRecord = 64;
constexpr uint64_t kLargestChosenGroup = 32;
/// Few records are longer than this, so a file of unknown content has at least one in this many
/// bytes.
constexpr uint64_t kLongRecordBytes = 4096;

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

/// Like `estimate_batches`, but gives a low guess for files that cannot be sampled.
uint64_t least_batches(const Host& host, const pb::Plan& plan) {
  uint64_t bytes = 0;
  for (const pb::Task& task : plan.train()) bytes += task.begin() == 0 ? task.file_bytes() : 0;
  return estimate_batches(host, plan)
      .value_or(bytes / kLongRecordBytes * plan.job().passes() / plan.job().batch_size());
}

/// Counts the dense weights. Where a scan has yet to find the classes or the widths of slots, it
/// takes the least that they could be. It returns 0 for a graph that does not work with those.
uint64_t least_dense_floats(const pb::Job& job) try {
  pb::Input input = job.input();
  if (input.classes().empty() && input.label_kind() == pb::Input::CLASS) {
    input.add_classes("0");
    input.add_classes("1");
  }
  std::vector<uint32_t> widths;
  for (const FloatSlot& slot : schema_of(input).float_slots)
    widths.push_back(std::max(static_cast<uint32_t>(slot.width), 1U));
  if (input.has_feed()) set_float_widths(input, widths);
  uint64_t floats = 0;
  for (const pb::TableSpec& table : tables_of(job.graph(), input))
    floats += uint64_t{table.rows()} * table.width();
  return floats;
} catch (const Error&) {
  return 0;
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
      !find_optimizer(job.optimizer().name()).steps_shrink ||
      !find_optimizer(dense_optimizer_of(job).name()).steps_shrink)
    return;
  const uint64_t runs = estimate_batches(host, plan).value_or(0) / job.push_every();
  const uint64_t most = kMaxRecordsInStep / job.batch_size() / job.push_every();
  const uint64_t size = std::bit_floor(std::min({runs / kEnoughSteps, kLargestChosenStep, most}));
  if (size <= job.sync_batches()) return;
  job.set_sync_batches(static_cast<uint32_t>(size));
  plan.set_chose_sync_batches(true);
}

void choose_dense_every(const Host& host, pb::Plan& plan, uint64_t threads) {
  pb::Job& job = *plan.mutable_job();
  // The gradients of a group are added, as those of a step are.
  if (parse_mode(job.mode()) != Mode::kAsync || job.has_dense_every() || plan.train().empty() ||
      !find_optimizer(dense_optimizer_of(job).name()).steps_shrink)
    return;
  const uint64_t records = uint64_t{job.batch_size()} * job.push_every();
  const uint64_t wanted = 1 + least_dense_floats(job) / (kDenseFloatsForRecord * records);
  if (wanted == 1) return;
  const uint64_t runs = least_batches(host, plan) / job.push_every();
  // Groups stretch the slow start by the root of their size. It should not outlast the time that
  // all the threads need for the whole job.
  const double stretch =
      static_cast<double>(runs) / static_cast<double>(threads * std::max(job.ramp_runs(), 1U));
  const auto affordable =
      static_cast<uint64_t>(std::min<double>(stretch * stretch, kLargestChosenGroup));
  const uint64_t size =
      std::min({wanted, affordable, runs / kEnoughDenseUpdates,
                runs * records / kRecordsForGroupedRun, kMaxRecordsInStep / records});
  if (size <= 1) return;
  spdlog::info("the dense weights are exchanged once for every {} updates (--dense-every)", size);
  job.set_dense_every(static_cast<uint32_t>(size));
  plan.set_chose_dense_every(true);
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
  const uint32_t merged =
      batches_together(job) * (plan.chose_dense_every() ? 1 : job.dense_every());
  if (merged <= kHarmlessMerge || plan.chose_sync_batches()) return advice;
  const char* flags = mode == Mode::kSync         ? "--sync-batches or --push-every"
                      : merged > job.push_every() ? "--dense-every or --push-every"
                                                  : "--push-every";
  // --dense-every adds up only the dense gradients.
  const bool merges_rows = batches_together(job) > kHarmlessMerge;
  if (dense_optimizer_of(job).name() == "sgd" || (merges_rows && job.optimizer().name() == "sgd")) {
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
