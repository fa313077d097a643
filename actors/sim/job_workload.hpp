#pragma once

#include "actors/sim/workload.hpp"
#include "messages/cluster.pb.h"
#include "runtime/data/input/split.hpp"

namespace troupe {

/// Generates training jobs and their input from the seed, submits them as a user would, and checks
/// the models that they save.
class JobWorkload final : public Workload, public std::enable_shared_from_this<JobWorkload> {
 public:
  /// The file that a worker must add to the job if `has_brought_file()` is true.
  static constexpr const char* kBroughtFile = "brought";

  /// Draws a job and writes its input files. If `may_continue` is true, a second job may continue
  /// from the first.
  JobWorkload(Simulation& simulation, bool may_continue);
  /// Makes one job with the settings of `job`, on `files` files of `rows_each` rows.
  JobWorkload(Simulation& simulation, const pb::Job& job, uint32_t files, uint32_t rows_each);

  /// Says that the cluster has no state folder. There a job that fails also loses the tables of the
  /// job before it, so a second job may fail for good.
  void expect_no_state() { keeps_state_ = false; }

  bool has_brought_file() const override { return brought_; }
  bool may_skip_tasks() const override { return plans_[0].job().max_failed_tasks() > 0; }
  bool uses_cache() const override { return plans_[0].job().cache(); }

  /// The user submits the jobs one after another.
  Program user(const Address& master) override;
  bool is_done() const override { return given_up_ || summaries_.size() == plans_.size(); }
  void excuse_damage() override { damaged_ = true; }
  /// Checks the saved models against counts made from the input. In sync mode it also checks that
  /// the model equals, bit for bit, one trained without faults.
  void check() const override;

 private:
  JobWorkload(Simulation& simulation, std::vector<pb::Plan> plans)
      : simulation_(simulation), plans_(std::move(plans)) {}

  void add_file(uint32_t records);
  pb::Job draw_job();
  void add_plan(pb::Job job);
  void submit(const Machine& machine, const Address& master, uint64_t token);
  void hear(const pb::Summary& summary);
  /// Checks each id's count in the model in `folder`. Returns how many times the worker's own file
  /// was trained.
  uint64_t check_counts(const std::string& folder, uint64_t passes) const;
  /// Counts the groups of `dense_every` runs in one reading of `tasks`, from their lines.
  uint64_t count_groups(const pb::Job& job, const Tasks& tasks) const;
  /// Checks that the job's model got one dense update for each group of runs.
  void check_dense_updates(const pb::Plan& plan, uint64_t passes, uint64_t brought) const;
  /// Returns the digest of the model that the same jobs give in one process with no faults.
  std::string calm_digest() const;

  Simulation& simulation_;
  SimulatedRows train_;
  SimulatedRows brought_rows_;
  Tasks brought_tasks_;
  bool brought_ = false;
  std::map<std::string, std::string> files_;
  std::vector<pb::Plan> plans_;
  std::vector<pb::Summary> summaries_;
  bool damaged_ = false;
  bool keeps_state_ = true;
  bool second_has_failed_ = false;
  bool given_up_ = false;
};

}  // namespace troupe
