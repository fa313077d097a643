#pragma once

#include "actors/sim/simulation.hpp"
#include "messages/cluster.pb.h"

namespace troupe {

/// Training jobs that a seed draws, the user who submits them, and what their models must be.
class JobWorkload : public std::enable_shared_from_this<JobWorkload> {
 public:
  /// For a worker to bring, if `has_brought_file`.
  static constexpr const char* kBroughtFile = "brought";

  /// Writes its files. Unless `may_continue`, there is one job.
  JobWorkload(Simulation& simulation, bool may_continue);
  /// One job with these settings, on so many files.
  JobWorkload(Simulation& simulation, const pb::Job& job, uint32_t files, uint32_t rows_each);

  /// On such a cluster, a job that fails takes the tables of the one before with it.
  void expect_no_state() { keeps_state_ = false; }

  bool has_brought_file() const { return brought_; }
  bool may_skip_tasks() const { return plans_[0].job().max_failed_tasks() > 0; }
  bool uses_cache() const { return plans_[0].job().cache(); }

  /// Submits the jobs in turn. One that an injected fault has failed is submitted again.
  Program user(const Address& master);
  bool is_done() const { return given_up_ || summaries_.size() == plans_.size(); }
  /// A checkpoint was damaged on purpose, so the jobs may fail for good, if they say so.
  void excuse_damage() { damaged_ = true; }
  /// Holds the saved models to counts made from the input, and in sync mode to a calm run's bits.
  void check() const;

 private:
  using Counts = std::map<uint64_t, uint64_t>;
  struct Rows {
    std::string text;
    Counts counts;
    uint64_t records = 0;
  };

  JobWorkload(Simulation& simulation, std::vector<pb::Plan> plans)
      : simulation_(simulation), plans_(std::move(plans)) {}

  Rows draw_rows(uint32_t count, uint64_t first_id);
  void add_file(uint32_t records);
  pb::Job draw_job();
  void add_plan(pb::Job job);
  void submit(const Machine& machine, const Address& master, uint64_t token);
  void hear(const pb::Summary& summary);
  /// Returns how often the brought file was trained.
  uint64_t check_counts(const std::string& folder, uint64_t passes) const;
  std::string calm_digest() const;

  Simulation& simulation_;
  Rows train_;
  Rows brought_rows_;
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
