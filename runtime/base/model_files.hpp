#pragma once

// This file names the files of a saved model that look like data. Both the code that writes
// models and the code that lists input files must know them.

#include <string_view>

namespace troupe {

/// A saved model's manifest, which marks its folder as a model.
inline constexpr std::string_view kManifest = "__model__";
inline constexpr std::string_view kHistoryFile = "history.csv";
inline constexpr std::string_view kReportFile = "report.html";

}  // namespace troupe
