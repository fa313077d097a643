#include "apps/cli/terminal/embedded_terminal.hpp"

#include <absl/cleanup/cleanup.h>

#include "runtime/base/error.hpp"

namespace troupe::cli {

std::string EmbeddedTerminal::run(const std::function<void()>& command, std::function<void()> check,
                                  std::optional<size_t> bar_columns) {
  EmbeddedTerminal embedded;
  embedded.check_ = std::move(check);
  embedded.bar_columns_ = bar_columns;
  const absl::Cleanup leave = [outer = std::exchange(current, &embedded)] { current = outer; };
  try {
    command();
  } catch (const Error&) {
    if (!embedded.interruption_) throw;
  }
  if (embedded.interruption_) std::rethrow_exception(embedded.interruption_);
  return std::move(embedded.printed_);
}

bool EmbeddedTerminal::is_interrupted() {
  try {
    if (!interruption_) check_();
  } catch (const std::exception&) {
    interruption_ = std::current_exception();
  }
  return interruption_ != nullptr;
}

}  // namespace troupe::cli
