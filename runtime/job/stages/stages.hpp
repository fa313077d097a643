#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/wire.pb.h"
#include "runtime/base/ids.hpp"
#include "runtime/data/input/task_reader.hpp"

namespace troupe {

/// A job is: the scans that it needs; each pass, with its save if asked for; the test; and the last
/// save. The test comes first so that a job that fails leaves the output's model as it was. With
/// validation files, each pass is scored, and the test and the save follow each `best_pass` so far.
pb::Stage first_stage(const pb::Plan& plan, bool needs_scan);
std::optional<pb::Stage> next_stage(const pb::Plan& plan, const pb::Stage& stage,
                                    uint32_t best_pass);

/// Where --save-every-pass puts a pass.
std::string pass_folder(const pb::Job& job, uint32_t pass);

/// Where a trained model goes when its test fails, so that the training is not lost.
pb::Stage rescue_stage(const pb::Plan& plan, const pb::Stage& failed);

/// The files that a stage reads. A save stage reads none.
const google::protobuf::RepeatedPtrField<pb::Task>& inputs_of(const pb::Plan& plan,
                                                              const pb::Stage& stage);
std::vector<TaskId> task_order(const pb::Plan& plan, const pb::Stage& stage);

/// The batches of a run, or in sync mode of a step. They are never in two windows.
uint32_t batches_together(const pb::Job& job);

/// How a leased task is cut into batches. It follows from the job and the task's name.
Batching batching_of(const pb::Job& job, const pb::Lease& lease);

/// What a batch draws its negatives and its dropout from. In a test, it is the same for every job.
uint64_t seed_of_batch(const pb::Job& job, const pb::Lease& lease, uint32_t batch);

/// Such as "pass 2".
std::string stage_name(const pb::Stage& stage);

}  // namespace troupe
