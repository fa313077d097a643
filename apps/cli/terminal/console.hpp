#pragma once

// This folder holds the commands' contact with the terminal: output, logs, the progress bar and
// signals. Results always go to stdout, while logs and the progress bar go to stderr. When a
// command runs inside another program, an EmbeddedTerminal takes the place of stdout and the
// signals.

#include <spdlog/fwd.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::cli {

/// Writes `text` to stdout, and throws if that fails.
void print(std::string_view text);
bool has_printed();

void configure_logs(const std::string& level, bool json);
/// Returns the flags that make another troupe process log in the same format as this one. It logs
/// from `level` up, unless this process logs debug lines or only errors, in which case it does too.
std::vector<std::string> log_flags_for_child(const std::string& level);
/// Also sends `other` every log line of level info or higher, whatever level stderr shows.
void copy_logs_to(const std::shared_ptr<spdlog::sinks::sink>& other);

/// Returns how many columns a progress bar may take. Returns 0 if stderr is not a terminal, or if
/// the log's format or level rules a bar out.
size_t bar_columns();
/// Replaces the progress bar below the log with `line`. An empty line removes the bar.
void show_bar(std::string_view line);

}  // namespace troupe::cli
