#include "apps/cli/follow.hpp"

#include <sched.h>
#include <spdlog/spdlog.h>

#include <cmath>
#include <csignal>
#include <fstream>
#include <thread>

#include "actors/local_job.hpp"
#include "apps/cli/progress.hpp"
#include "runtime/job/plan.hpp"

namespace troupe::cli {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

/// Once only: a second Ctrl-C ends the process on the spot.
void catch_signals() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
}

/// The cores that taskset and a container's quota leave to this process.
uint32_t usable_cores() {
  cpu_set_t allowed;
  double cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : static_cast<int>(std::thread::hardware_concurrency());
  double quota = 0;
  double period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) {
    cores = std::min(cores, std::ceil(quota / period));
  }
  return static_cast<uint32_t>(std::max(cores, 1.0));
}

}  // namespace

pb::Summary run_and_follow(const Host& host, pb::Job job) {
  if (!job.has_threads()) job.set_threads(usable_cores());
  const pb::Plan plan = make_plan(host, job);
  spdlog::debug("tasks: {} to train, {} to test; threads: {}", plan.train_size(), plan.test_size(),
                job.threads());
  catch_signals();
  Progress progress(host.clock);
  return run_local_job(host, plan, [&](const pb::Status& status) {
    if (caught_signal != 0) throw Interrupted(caught_signal);
    progress.show(status);
  });
}

}  // namespace troupe::cli
