#pragma once

#include "runtime/master/control/master_io.hpp"
#include "runtime/master/job/running_job.hpp"

namespace troupe {

/// Collects the warnings of the current job, and leaves a report and a history with the models that
/// it saves. A file that cannot be written gives a warning, and never fails the job.
class ModelReporter {
 public:
  explicit ModelReporter(const MasterContext& context) : context_(context) {}

  /// Makes the warnings that are logged from now on count as those of a new job.
  void begin_job();
  /// Returns what the job's command warned of, then what this process has warned of since
  /// `begin_job`, and last what is wrong with the scores in `summary`. Each is listed once.
  std::vector<std::string> warnings(const pb::Plan& plan, const pb::Summary& summary) const;

  /// Call it when the job's current stage has committed a model.
  void model_saved(const RunningJob& running) const;
  void job_finished(const RunningJob& running, const pb::Summary& summary) const;

 private:
  void leave_report(const RunningJob& running, const std::string& folder, pb::Summary summary,
                    bool is_final) const;

  const MasterContext& context_;
  uint64_t first_line_ = 0;
};

}  // namespace troupe
