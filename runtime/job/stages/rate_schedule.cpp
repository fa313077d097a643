#include "runtime/job/stages/rate_schedule.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "runtime/base/registry.hpp"
#include "runtime/job/stages/stages.hpp"

namespace troupe {
namespace {

struct Schedule {
  std::string_view name;
  /// Returns the rate's factor, which goes from 1 to `last` as `done` goes from 0 to 1.
  double (*factor)(double done, double last);
};

constexpr Schedule kConstant{"constant", [](double, double) { return 1.0; }};
constexpr Schedule kLinear{"linear",
                           [](double done, double last) { return std::lerp(1.0, last, done); }};
constexpr Schedule kCosine{"cosine", [](double done, double last) {
                             return std::lerp(last, 1.0,
                                              (1 + std::cos(std::numbers::pi * done)) / 2);
                           }};
constexpr Schedule kExponential{"exponential",
                                [](double done, double last) { return std::pow(last, done); }};
constexpr std::array kSchedules{&kConstant, &kLinear, &kCosine, &kExponential};

}  // namespace

void check_schedule(const pb::Job& job) { find_by_name(kSchedules, job.schedule(), "schedule"); }

float scheduled_rate(const pb::Job& job, const pb::Lease& lease, uint32_t batch) {
  if (lease.rows_in_pass() == 0) return 1;
  const auto done_before = [&](uint64_t batches) {
    const uint64_t rows =
        lease.rows_before() + std::min(batches * job.batch_size(), lease.input().rows());
    return (lease.stage().pass() - 1 +
            static_cast<double>(rows) / static_cast<double>(lease.rows_in_pass())) /
           job.passes();
  };
  const uint32_t first = batch - batch % batches_together(job);
  const double done = done_before(first);
  const double warm_up = job.warm_up();
  if (done < warm_up)
    return static_cast<float>(std::min(done_before(first + batches_together(job)) / warm_up, 1.0));
  return static_cast<float>(find_by_name(kSchedules, job.schedule(), "schedule")
                                .factor((done - warm_up) / (1 - warm_up), job.final_rate()));
}

Cooling cooling_of(uint32_t pass, uint32_t batches, uint32_t earliest) {
  // A small job must learn before it settles. So the first third of the task keeps the full rate,
  // and so do this many of the job's first batches.
  constexpr uint64_t kBatchesToLearn = 48;
  const auto still_learning = static_cast<uint32_t>(
      kBatchesToLearn - std::min(uint64_t{pass - 1} * batches, kBatchesToLearn));
  return {std::max({earliest, batches / 3, still_learning}), batches};
}

float cooled_rate(const pb::Job& job, Cooling cooling, uint32_t batch) {
  if (cooling.end == 0) return 1;
  const uint32_t first = batch - batch % batches_together(job);
  if (first <= cooling.first) return 1;
  const double done = static_cast<double>(first - cooling.first) / (cooling.end - cooling.first);
  // A lower power leaves the model swinging more, and a higher one lets it learn less.
  return static_cast<float>((1 - done) * (1 - done) * (1 - done));
}

}  // namespace troupe
