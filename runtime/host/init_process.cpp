#include "runtime/host/init_process.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

namespace troupe {
namespace {

/// Passes `signals` on to the child until it ends, and returns the exit status to report.
int serve_child(pid_t child, const sigset_t& signals) {
  while (true) {
    siginfo_t sent{};
    const int signal = ::sigwaitinfo(&signals, &sent);
    // A terminal sends Ctrl-C to the child too, and a second one would end it without a checkpoint.
    const bool is_from_keyboard = signal != SIGHUP && sent.si_code == SI_KERNEL;
    if (signal > 0 && signal != SIGCHLD && !is_from_keyboard) ::kill(child, signal);
    int status = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
  }
}

/// Gives the processes that remove temporary folders five seconds to finish. Linux kills every
/// process of a container when its first one exits.
void await_orphans() {
  for (int polls = 0; polls < 500 && ::waitpid(-1, nullptr, WNOHANG) >= 0; ++polls)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace

void fork_if_init_process() {
  if (::getpid() != 1) return;
  sigset_t signals;
  sigset_t before;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&signals, signal);
  std::signal(SIGCHLD, SIG_DFL);
  ::sigprocmask(SIG_BLOCK, &signals, &before);
  if (const pid_t child = ::fork(); child > 0) {
    const int status = serve_child(child, signals);
    await_orphans();
    ::_exit(status);
  }
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace troupe
