#pragma once

// The terminal: results on stdout; logs and the progress bar on stderr.

#include <string>
#include <string_view>

namespace troupe::cli {

/// Throws if stdout cannot take it.
void print(std::string_view text);
bool has_printed();

void configure_logs(const std::string& level, bool json);

/// The columns that a progress bar may take, or 0 where stderr is no place for one.
size_t bar_columns();
/// Replaces the line below the logs. An empty one removes it.
void show_bar(std::string_view line);

}  // namespace troupe::cli
