#include "apps/cli/jobs/mpi_rank.hpp"

#include <cstdlib>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/base/parse_numbers.hpp"

namespace troupe::cli {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

uint32_t number_in(const char* name) {
  return static_cast<uint32_t>(parse_id(variable(name)).value_or(0));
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

}  // namespace

// Open MPI's variables are tried first, because inside a Slurm job mpirun starts its daemons with
// srun, which sets Slurm's too. Slurm counts only if its variables for a step are set, which they
// are not in a plain batch script.
std::optional<SchedulerRank> SchedulerRank::from_environment() {
  SchedulerRank rank;
  if (const uint32_t size = number_in("OMPI_COMM_WORLD_SIZE"); size > 0) {
    rank = {number_in("OMPI_COMM_WORLD_RANK"), size, number_in("OMPI_COMM_WORLD_LOCAL_SIZE"),
            variable("PMIX_NAMESPACE"), ""};
  } else if (const uint32_t tasks = number_in("SLURM_STEP_NUM_TASKS");
             tasks > 0 && variable("MPI_LOCALNRANKS").empty()) {
    const uint32_t machines = std::max(number_in("SLURM_STEP_NUM_NODES"), 1U);
    rank = {number_in("SLURM_PROCID"), tasks, (tasks + machines - 1) / machines,
            variable("SLURM_JOB_ID") + "." + variable("SLURM_STEP_ID"),
            first_of_hosts(variable("SLURM_STEP_NODELIST"))};
  } else {
    rank = {number_in("PMI_RANK"), number_in("PMI_SIZE"), number_in("MPI_LOCALNRANKS"), "", ""};
  }
  return rank.count > 1 ? std::optional(rank) : std::nullopt;
}

SchedulerRank::Meeting SchedulerRank::meeting(const std::optional<Address>& listen) const {
  const bool one_machine = on_this_machine == count;
  // The port is below the range that Linux hands out for outgoing connections.
  const auto port = static_cast<uint16_t>(20000 + stable_hash(job) % 12000);
  const Address own_address = listen.value_or(Address{one_machine ? "127.0.0.1" : "0.0.0.0", port});
  Address dial = own_address;
  if (dial.is_wildcard()) dial.host = one_machine ? "127.0.0.1" : first_host;
  if (dial.host.empty() || dial.port == 0 || (!listen && job.empty())) {
    throw UsageError(
        "the other ranks cannot tell where the master is\n  pass --listen HOST:PORT, with the "
        "machine of rank 0 and a free port");
  }
  return {own_address, dial};
}

}  // namespace troupe::cli
