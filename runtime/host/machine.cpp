#include "runtime/host/machine.hpp"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "runtime/host/cgroup.hpp"

namespace troupe {

uint32_t usable_cores() {
  cpu_set_t allowed;
  const uint32_t cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                             ? static_cast<uint32_t>(CPU_COUNT(&allowed))
                             : std::thread::hardware_concurrency();
  return std::max(std::min(cores, cgroup_limits().cores.value_or(cores)), 1U);
}

uint64_t resident_bytes() {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * static_cast<uint64_t>(::getpagesize());
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

std::string host_name() {
  utsname names{};
  ::uname(&names);
  return names.nodename;
}

std::string absolute_path(const std::string& path) {
  std::filesystem::path result;
  for (const std::filesystem::path& part : std::filesystem::absolute(path)) {
    result = part == ".." ? std::filesystem::weakly_canonical(result / part) : result / part;
  }
  return result.lexically_normal();
}

uint64_t fresh_id() {
  std::random_device random;
  return uint64_t{random()} << 32 | random();
}

}  // namespace troupe
