#include "runtime/job/plan.hpp"

#include "runtime/data/scan.hpp"
#include "runtime/data/split.hpp"
#include "runtime/nn/network.hpp"

namespace troupe {

pb::Plan make_plan(const Host& host, const pb::Job& job) {
  if (!Survey(job).wants_more()) tables_of(job);
  pb::Plan plan;
  *plan.mutable_job() = job;
  if (!job.train().empty()) *plan.mutable_train() = split_into_tasks(host, job, job.train());
  if (!job.test().empty()) *plan.mutable_test() = split_into_tasks(host, job, job.test());
  return plan;
}

}  // namespace troupe
