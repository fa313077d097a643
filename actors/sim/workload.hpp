#pragma once

#include "actors/sim/simulation.hpp"
#include "messages/cluster.pb.h"

namespace troupe {

/// The training that a simulated cluster is asked to do, and the checks of its outcome.
class Workload {
 public:
  virtual ~Workload() = default;

  /// Returns a program that submits the jobs. It submits a job again if an injected fault has made
  /// it fail.
  virtual Program user(const Address& master) = 0;
  /// Is called after each step of the simulation.
  virtual void observe() {}
  virtual bool is_done() const = 0;
  /// Says that a checkpoint was damaged on purpose. A job may then fail for good, provided that it
  /// gives that as its reason.
  virtual void excuse_damage() = 0;
  virtual void check() const = 0;

  virtual bool has_brought_file() const { return false; }
  virtual bool may_skip_tasks() const { return false; }
  virtual bool uses_cache() const { return false; }
};

/// How often each id occurs.
using IdCounts = std::map<uint64_t, uint64_t>;

/// Records in the format that `kSimulatedFeed` describes.
struct SimulatedRows {
  std::string text;
  IdCounts counts;
  uint64_t records = 0;
};

inline constexpr const char* kSimulatedFeed = R"(multi_slot_desc {
  slots { name: "words" type: "uint64" is_used: true }
  slots { name: "label" type: "uint64" is_used: true } })";

/// Draws `count` records, whose ids are among the 200 from `first_id` on.
SimulatedRows draw_rows(Random& random, uint32_t count, uint64_t first_id);
/// Resolves and plans a job whose files are on `disk`.
pb::Plan plan_on(MemoryDisk& disk, const pb::Job& job);

/// Submits a plan, and passes the answer to `hear`. A refusal is passed as a failed job. After a
/// pause it calls `again` with the token for the next submission, which is the same one if the
/// connection ended without an answer.
void submit_plan(Simulation& simulation, const Machine& machine, const Address& master,
                 const pb::Submit& request, const std::function<void(const pb::Summary&)>& hear,
                 const std::function<void(uint64_t)>& again);
/// Whether injected faults can explain why a job has failed.
bool is_failure_by_faults(std::string_view why);

/// Returns how often the saved model in `folder` was trained on each id.
IdCounts trained_counts(Disk& disk, const std::string& folder);
/// Throws, naming an id, unless the model in `folder` has exactly the `wanted` counts.
void require_counts(const std::string& folder, IdCounts saved, const IdCounts& wanted);

}  // namespace troupe
