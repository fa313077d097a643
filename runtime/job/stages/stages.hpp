#pragma once

// This folder holds the rules of a running job that the master and the feeders share: the order of
// its stages and tasks, its batching, its learning-rate schedule, the files that workers bring, and
// warnings about its results. Task order, shuffles, seeds and rates are all computed from the job
// and a batch's pass, task and index, so every node gets the same answer, on every attempt.

#include <optional>
#include <string>
#include <vector>

#include "messages/wire.pb.h"
#include "runtime/base/ids.hpp"
#include "runtime/data/input/task_reader.hpp"

namespace troupe {

/// Whether the job has validation files and starts from a trained model. That model is then scored,
/// tested and saved as pass 0, so that only a better pass replaces it.
bool validates_starting_model(const pb::Plan& plan);

/// Returns the first stage of a job. A job runs the scans that it needs, then each pass (with a
/// save after it under --save-every-pass), then the test, and then the last save. The test comes
/// before that save, so that a failed job leaves the model in the output folder as it was. With
/// validation files, each pass is scored, and the test and the save follow every pass that is the
/// best so far.
pb::Stage first_stage(const pb::Plan& plan, bool needs_scan);
/// Returns the stage after `stage`, or nothing if the job is over. `best_pass` is the pass with the
/// best validation score so far.
std::optional<pb::Stage> next_stage(const pb::Plan& plan, const pb::Stage& stage,
                                    uint32_t best_pass);

/// Returns the folder in which --save-every-pass saves a pass.
std::string pass_folder(const pb::Job& job, uint32_t pass);

/// Returns the stage that saves a trained model to OUTPUT/untested after its test has failed, so
/// that the training is not lost.
pb::Stage rescue_stage(const pb::Plan& plan, const pb::Stage& failed);

/// Returns the tasks that a stage reads. A save stage reads none.
const google::protobuf::RepeatedPtrField<pb::Task>& inputs_of(const pb::Plan& plan,
                                                              const pb::Stage& stage);
/// Returns a stage's tasks in the order in which they are leased. A save stage has one task for
/// each partition.
std::vector<TaskId> task_order(const pb::Plan& plan, const pb::Stage& stage);

/// Returns the number of batches in a run, or in a step in sync mode. Such a group never spans two
/// windows.
uint32_t batches_together(const pb::Job& job);
/// Returns how many consecutive batches share one exchange of the dense parameters. One thread must
/// train all of them.
uint32_t batches_in_group(const pb::Job& job);

/// Returns how a leased task is shuffled and cut into batches. It depends only on the job, the
/// stage and the task's number.
Batching batching_of(const pb::Job& job, const pb::Lease& lease);

/// Returns the seed from which a batch draws its negatives and its dropout. Outside training it
/// does not depend on the job's seed or the pass, so every job is tested alike.
uint64_t seed_of_batch(const pb::Job& job, const pb::Lease& lease, uint32_t batch);

/// Returns a stage's name for messages, such as "pass 2".
std::string stage_name(const pb::Stage& stage);

}  // namespace troupe
