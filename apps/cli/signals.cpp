#include "apps/cli/signals.hpp"

#include <csignal>

namespace troupe::cli {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

}  // namespace

void catch_signals() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
}

void check_signals() {
  if (caught_signal != 0) throw Interrupted(caught_signal);
}

}  // namespace troupe::cli
