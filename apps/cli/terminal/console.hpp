#pragma once

// The terminal: results on stdout; logs and the progress bar on stderr.

#include <spdlog/fwd.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::cli {

/// Throws if stdout cannot take it.
void print(std::string_view text);
bool has_printed();

void configure_logs(const std::string& level, bool json);
/// The flags that make another troupe process log in the same format, and from `level` up unless
/// this one shows more than is usual, or less.
std::vector<std::string> log_flags_for_child(const std::string& level);
/// Gives `other` every line from info up, whatever stderr shows.
void copy_logs_to(const std::shared_ptr<spdlog::sinks::sink>& other);

/// The columns that a progress bar may take, or 0 where stderr is no place for one.
size_t bar_columns();
/// Replaces the line below the logs. An empty one removes it.
void show_bar(std::string_view line);

}  // namespace troupe::cli
