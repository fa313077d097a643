#pragma once

// This folder turns what a user asked for, in flags and files, into a plan that the master can run.
// resolve_job completes and validates a job, and make_plan cuts its input into tasks. A resolved
// job is self-contained: it no longer needs its graph file or its feed file. Whatever can be known
// to be wrong is reported here, before any training starts.

#include <functional>
#include <string>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// A placeholder for the model's name, for commands that train no model. It resolves to the usual
/// model for the input's format.
inline constexpr const char* kUsualModel = "@usual";

/// Overwrites the fields of `base` with those that are set in `top`. Lists are replaced, not
/// concatenated.
void overlay(pb::Job& base, const pb::Job& top);

/// Returns `asked` with the arguments of --set applied, apart from those that change the graph.
pb::Job with_settings(pb::Job asked, const std::vector<std::string>& settings);

/// Returns those arguments of --set that change the graph.
std::vector<std::string> graph_settings(std::vector<std::string> settings);

/// Takes the first step of `resolve_job`, which reads no data: it applies `settings`, reads the
/// feed, and notes the hash of what the user asked for.
pb::Job with_request(Disk& disk, pb::Job asked, const std::vector<std::string>& settings);

/// How much a new model's job learns from its training data. Each level includes those before it.
enum class Fitting {
  /// Only the columns or slots, which is enough to parse the data.
  kColumns,
  /// Also the objective, the classes and the scales of the numbers.
  kInput,
  /// Also the model and the settings of training that the user has left open.
  kSettings
};

struct ResolveOptions {
  /// The KEY=VALUE arguments of --set, which override everything else.
  std::vector<std::string> settings = {};
  /// If the job has `from_last_job`, this is called to get the job that it continues.
  std::function<pb::Job()> last_job = {};
  Fitting fitting = Fitting::kSettings;
  /// A function that is called now and then while settings are tried out, and may throw.
  std::function<void()> check = [] {};
};

/// Returns a self-contained, validated job. It reads the graph and the feed into the job, and fills
/// in what the job inherits from `init_from`, what it learns from its data, and the model's
/// defaults. Resolving a resolved job changes nothing.
pb::Job resolve_job(const Host& host, pb::Job asked, const ResolveOptions& options = {});

}  // namespace troupe
