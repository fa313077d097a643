#include "apps/cli/terminal/signals.hpp"

#include <unistd.h>

#include <csignal>

#include "apps/cli/terminal/embedded_terminal.hpp"

namespace troupe::cli {
namespace {

volatile std::sig_atomic_t caught_signal = 0;
pid_t first_parent = 0;

}  // namespace

void catch_signals() {
  if (EmbeddedTerminal::current != nullptr) return;
  struct sigaction action {};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
}

// The parent's pid is polled because PR_SET_PDEATHSIG would also fire when only the thread that
// started this process ends.
void notice_orphaning() { first_parent = ::getppid(); }

bool has_signal() {
  if (caught_signal == 0 && first_parent != 0 && ::getppid() != first_parent)
    caught_signal = SIGTERM;
  return EmbeddedTerminal::current != nullptr ? EmbeddedTerminal::current->is_interrupted()
                                              : caught_signal != 0;
}

void check_signals() {
  if (has_signal()) throw Interrupted(caught_signal);
}

void check_signals_for(const std::string& state) {
  if (state.empty() || !has_signal()) return check_signals();
  throw Interrupted(caught_signal,
                    fmt::format("interrupted\n  the same command resumes the job from {}", state));
}

}  // namespace troupe::cli
