#pragma once

// This folder makes report.html, which tells a person what the model in its folder is worth. The
// page has no script and loads nothing, so it can be mailed or opened from anywhere.

#include <string>
#include <vector>

#include "runtime/master/job/history.hpp"

namespace troupe {

/// Every report has this tag, which tells it from a user's own file of the same name.
inline constexpr std::string_view kReportGenerator = R"(<meta name="generator" content="troupe">)";

/// What a report says about one saved model.
struct ModelFacts {
  const pb::Job& job;
  /// The job's results so far. Its digest and held-out scores must be those of this model.
  pb::Summary summary;
  const History::Samples& history;
  std::vector<std::string> warnings;
  /// Whether the job had finished when the report was made.
  bool is_final = true;
};

std::string report_as_html(const ModelFacts& facts);

/// Writes `html` as report.html in a model's folder, whole or not at all. If that fails, an earlier
/// model's report is removed before the Error is thrown. It also throws if a file of that name is
/// not one of troupe's reports, and leaves that file alone.
void write_report(Disk& disk, const std::string& folder, const std::string& html);
/// Whether `folder` has a report about the model with this digest.
bool has_report_of(Disk& disk, const std::string& folder, const std::string& digest);

}  // namespace troupe
