#include "apps/cli/jobs/mpi_rank.hpp"

#include <absl/strings/str_split.h>
#include <sys/socket.h>

#include <thread>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/host/cgroup.hpp"
#include "runtime/host/descriptor.hpp"
#include "runtime/host/environment.hpp"
#include "runtime/net/own_name.hpp"

namespace troupe::cli {
namespace {

uint32_t number_in(const char* name) {
  return static_cast<uint32_t>(parse_id(environment_variable(name)).value_or(0));
}

/// Returns the first host of a Slurm host list, such as "node03" for "node[03-05,07],other".
std::string first_of_hosts(std::string hosts) {
  for (size_t open = 0; (open = hosts.find('[')) != std::string::npos;) {
    const size_t end = hosts.find_first_of("-,]", open);
    const size_t close = hosts.find(']', open);
    if (close == std::string::npos) break;
    hosts.erase(end, close + 1 - end).erase(open, 1);
  }
  return hosts.substr(0, hosts.find(','));
}

/// Returns how many ranks Slurm has put on this machine. It lists them for all machines, as in
/// "4(x2),1" for two machines with four ranks and one with a single rank.
uint32_t slurm_ranks_here(uint32_t tasks) {
  uint64_t machines_before = number_in("SLURM_NODEID");
  const std::vector<std::string> entries =
      absl::StrSplit(environment_variable("SLURM_STEP_TASKS_PER_NODE"), ',');
  for (const std::string& entry : entries) {
    const std::vector<std::string> numbers =
        absl::StrSplit(entry, absl::ByAnyChar("(x)"), absl::SkipEmpty());
    if (numbers.empty()) break;
    const uint64_t machines = numbers.size() > 1 ? parse_id(numbers[1]).value_or(1) : 1;
    if (machines_before < machines) return static_cast<uint32_t>(parse_id(numbers[0]).value_or(1));
    machines_before -= machines;
  }
  const uint32_t machines = std::max(number_in("SLURM_STEP_NUM_NODES"), 1U);
  return (tasks + machines - 1) / machines;
}

/// Returns a name for a job of MPICH on one machine, or "". MPICH sets no job id, but all ranks of
/// a machine have a socket to the same process, even if a script stands between them.
std::string mpich_job() {
  ucred starter{};
  socklen_t size = sizeof starter;
  const int socket = static_cast<int>(number_in("PMI_FD"));
  if (socket == 0 || ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &starter, &size) != 0) return "";
  return fmt::format("mpich.{}", starter.pid);
}

}  // namespace

// An srun that is started from the shell passes SLURM_PTY_PORT on to its ranks, but they have no
// terminal. `srun --pty troupe launch` has one, but no shell gives troupe a new process group.
bool SchedulerRank::is_in_interactive_shell() {
  if (environment_variable("SLURM_PTY_PORT").empty() || number_in("SLURM_STEP_NUM_TASKS") < 2)
    return false;
  const auto task = static_cast<pid_t>(number_in("SLURM_TASK_PID"));
  const Descriptor terminal(::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  return task == 0 || (terminal.is_open() && ::getpgid(task) != ::getpgrp());
}

// Open MPI's variables are tried first, because inside a Slurm job mpirun starts its daemons with
// srun, which sets Slurm's too. Slurm counts only if its variables for a step are set, which they
// are not in a plain batch script.
std::optional<SchedulerRank> SchedulerRank::from_environment() {
  SchedulerRank rank;
  if (const uint32_t size = number_in("OMPI_COMM_WORLD_SIZE"); size > 0) {
    rank = {number_in("OMPI_COMM_WORLD_RANK"), size, number_in("OMPI_COMM_WORLD_LOCAL_SIZE"),
            environment_variable("PMIX_NAMESPACE"), ""};
  } else if (const uint32_t tasks = number_in("SLURM_STEP_NUM_TASKS");
             tasks > 0 && environment_variable("MPI_LOCALNRANKS").empty()) {
    if (is_in_interactive_shell()) return std::nullopt;
    rank = {number_in("SLURM_PROCID"), tasks, slurm_ranks_here(tasks),
            environment_variable("SLURM_JOB_ID") + "." + environment_variable("SLURM_STEP_ID"),
            first_of_hosts(environment_variable("SLURM_STEP_NODELIST"))};
  } else {
    rank = {number_in("PMI_RANK"), number_in("PMI_SIZE"), number_in("MPI_LOCALNRANKS"), "", ""};
    if (rank.on_this_machine == rank.count) rank.job = mpich_job();
  }
  return rank.count > 1 ? std::optional(rank) : std::nullopt;
}

SchedulerRank::Meeting SchedulerRank::meeting(const std::optional<Address>& listen) const {
  const bool one_machine = on_this_machine == count;
  // The port is below the range that Linux hands out for outgoing connections.
  const auto port = static_cast<uint16_t>(20000 + stable_hash(job) % 12000);
  const Address own_address =
      listen.value_or(Address{one_machine ? "127.0.0.1" : kEveryInterface, port});
  Address dial = own_address;
  if (dial.is_wildcard()) dial.host = one_machine ? "127.0.0.1" : first_host;
  if (dial.host.empty() || dial.port == 0 || (!listen && job.empty())) {
    throw UsageError(
        "the other ranks cannot tell where the master is\n  pass --listen HOST:PORT, with the "
        "machine of rank 0 and a free port");
  }
  // The ranks on other machines could not reach a master on loopback, nor the node beside it.
  if (!one_machine && is_own_name_on_loopback(own_address.host))
    return {{kEveryInterface, own_address.port}, dial};
  return {own_address, dial};
}

// The scheduler may already have bound this rank to its part of the cores, so the rank's own CPU
// affinity is not what is divided.
uint32_t SchedulerRank::share_of_cores() const {
  uint32_t cores = number_in("SLURM_CPUS_ON_NODE");
  if (cores == 0) cores = std::thread::hardware_concurrency();
  cores = std::min(cores, cgroup_limits().cores.value_or(cores));
  return std::max(cores / std::max(on_this_machine, 1U), 1U);
}

}  // namespace troupe::cli
