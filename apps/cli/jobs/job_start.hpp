#pragma once

#include "apps/cli/flags/command.hpp"
#include "apps/cli/jobs/stdin_spooler.hpp"
#include "runtime/clients/master_caller.hpp"
#include "runtime/host/temp_folder.hpp"

namespace troupe::cli {

/// Resolves the job of `train` or `launch`. A stream is resumed, or else its first records are
/// awaited. If that stream is stdin, this object copies it for the job, and so must outlive the
/// job.
class JobStart {
 public:
  /// `master` is the cluster to which the job goes, or null if this command runs it.
  JobStart(const Arguments& arguments, const Host& host, MasterCaller* master = nullptr)
      : arguments_(arguments), host_(host), master_(master) {}

  /// Resolves what `asked_job` has returned. Returns nothing if there is nothing to train, because
  /// of --print-job, or because a stream has ended before its first record.
  std::optional<pb::Job> resolve(const pb::Job& asked);
  /// Returns as much of the job as a rank needs that only runs a node. It reads nothing of a
  /// stream.
  std::optional<pb::Job> resolve_for_node(const pb::Job& asked);
  /// Call this once the job has ended. Throws if stdin could not be copied to its end.
  void finish();

 private:
  bool is_stream(const pb::Job& asked) const;
  pb::Job request_of(const pb::Job& asked) const;
  std::optional<pb::Job> start_stream(pb::Job request);
  /// Returns the stream that `request` resumes. Throws if the state folder holds another one.
  std::optional<pb::Job> stream_to_resume(const pb::Job& request, const std::string& state) const;
  std::string spool_folder(const pb::Job& request, const std::string& state);

  const Arguments& arguments_;
  const Host& host_;
  MasterCaller* master_;
  std::optional<TempFolder> temporary_spool_;
  /// The spool in the working folder, which is removed once the job has emptied it.
  std::string shared_spool_;
  std::optional<StdinSpooler> spooler_;
};

}  // namespace troupe::cli
