#pragma once

#include "actors/sim/workload.hpp"
#include "messages/cluster.pb.h"

namespace troupe {

/// Generates a job that watches a folder, and the files that arrive there at random times. Its user
/// submits the job again whenever it stops before the last file.
class StreamWorkload final : public Workload, public std::enable_shared_from_this<StreamWorkload> {
 public:
  /// `keeps_state` says whether the master has the state folder "state".
  StreamWorkload(Simulation& simulation, bool keeps_state);

  /// The user also writes the files.
  Program user(const Address& master) override;
  void observe() override;
  bool is_done() const override { return given_up_ || summary_.has_value(); }
  void excuse_damage() override { damaged_ = true; }
  /// Checks the model against counts made from the input, and that the job keeps nothing that it
  /// should have dropped. In sync mode it also checks that the model equals, bit for bit, one
  /// trained on the same rounds without faults.
  void check() const override;

 private:
  struct File {
    std::string path;
    /// When the file is written, from the start of the user's program.
    Seconds time;
  };

  StreamWorkload(Simulation& simulation, pb::Plan plan, uint64_t records);

  void submit(const Machine& machine, const Address& master, uint64_t token);
  void hear(const pb::Summary& summary);
  void check_leftovers() const;
  /// Returns the digest of the model that the same rounds give in one process with no faults.
  std::string calm_digest() const;

  Simulation& simulation_;
  bool keeps_state_ = true;
  pb::Plan plan_;
  std::vector<File> files_;
  std::map<std::string, std::string> texts_;
  IdCounts counts_;
  uint64_t records_ = 0;

  size_t files_written_ = 0;
  /// How often the job has stopped with records untrained, though all files had been written.
  uint32_t early_stops_ = 0;
  /// Every round that the ledger has held, by its key there. Only sync mode needs them.
  std::map<std::string, std::string> rounds_;
  std::optional<pb::Summary> summary_;
  bool damaged_ = false;
  bool given_up_ = false;
};

}  // namespace troupe
