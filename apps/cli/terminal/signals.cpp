#include "apps/cli/terminal/signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

#include "apps/cli/terminal/embedded_terminal.hpp"

namespace troupe::cli {
namespace {

constexpr std::array kEndingSignals{SIGINT, SIGTERM, SIGHUP};

std::atomic<int> caught_signal = 0;
/// Whether Ctrl-C or SIGTERM has come.
std::atomic<bool> told_to_end = false;
pid_t first_parent = 0;

/// The file of the RemovalOnSignal that exists, and the actions that its handler has replaced.
std::atomic<const char*> path_to_remove = nullptr;
std::array<struct sigaction, kEndingSignals.size()> replaced_actions;

bool is_ignored(int signal) {
  struct sigaction action {};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_NODEFER | SA_RESTART);
  ::sigaction(signal, &action, nullptr);
}

[[noreturn]] void end_by(int signal) {
  handle(signal, SIG_DFL);
  ::raise(signal);
  // The first process of a container survives a signal that it has no handler for.
  ::_exit(128 + signal);
}

void note_signal(int signal) {
  // SIGHUP is not counted, because both the kernel and the shell send it when a terminal closes.
  if (signal != SIGHUP && told_to_end.exchange(true)) end_by(signal);
  caught_signal = signal;
}

void remove_file_and_end(int signal) {
  if (const char* path = path_to_remove) ::unlink(path);
  end_by(signal);
}

}  // namespace

void catch_signals() {
  if (EmbeddedTerminal::current != nullptr) return;
  for (const int signal : kEndingSignals) {
    // nohup works by ignoring SIGHUP.
    if (signal != SIGHUP || !is_ignored(signal)) handle(signal, note_signal);
  }
}

void survive_closed_pipes() { handle(SIGPIPE, SIG_IGN); }

void end_for_closed_pipe() { end_by(SIGPIPE); }

RemovalOnSignal::RemovalOnSignal(std::string path) : path_(std::move(path)) {
  if (EmbeddedTerminal::current != nullptr) return;
  path_to_remove = path_.c_str();
  for (size_t i = 0; i < kEndingSignals.size(); ++i) {
    ::sigaction(kEndingSignals[i], nullptr, &replaced_actions[i]);
    if (!is_ignored(kEndingSignals[i])) handle(kEndingSignals[i], remove_file_and_end);
  }
}

RemovalOnSignal::~RemovalOnSignal() {
  if (path_to_remove != path_.c_str()) return;
  for (size_t i = 0; i < kEndingSignals.size(); ++i)
    ::sigaction(kEndingSignals[i], &replaced_actions[i], nullptr);
  path_to_remove = nullptr;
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
