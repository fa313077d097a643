#include "runtime/host/cgroup.hpp"

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(Workspace, "the tightest limits at or above a version 2 cgroup count") {
  CHECK_FALSE(cgroup_limits(path("")).cores);
  write("proc/self/cgroup", "0::/jobs/job7/step0\n");
  write("proc/self/mountinfo",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
  write("sys/fs/cgroup/jobs/job7/step0/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/jobs/job7/step0/memory.max", "max\n");
  write("sys/fs/cgroup/jobs/job8/cpu.max", "100000 100000\n");
  CHECK_FALSE(cgroup_limits(path("")).cores);
  CHECK_FALSE(cgroup_limits(path("")).memory_bytes);

  write("sys/fs/cgroup/jobs/job7/step0/cpuset.cpus.effective", "0-3,8,10-11\n");
  CHECK(cgroup_limits(path("")).cores == 7U);
  write("sys/fs/cgroup/jobs/job7/cpu.max", "250000 100000\n");
  write("sys/fs/cgroup/jobs/job7/memory.max", "2000\n");
  write("sys/fs/cgroup/jobs/memory.max", "1000\n");
  CHECK(cgroup_limits(path("")).cores == 3U);
  CHECK(cgroup_limits(path("")).memory_bytes == 1000U);
}

TEST_CASE_FIXTURE(Workspace, "version 1 cgroups are found below the mounts of a container") {
  write("proc/self/cgroup", "4:memory:/docker/abc/inner\n2:cpu,cpuacct:/docker/abc\n0::/\n");
  write("proc/self/mountinfo",
        "37 36 0:33 /docker/abc /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
        "38 36 0:34 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
        "39 36 0:34 /docker/ab /other ro - cgroup cgroup rw,memory\n");
  write("other/memory.limit_in_bytes", "1\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  CHECK_FALSE(cgroup_limits(path("")).cores);
  CHECK_FALSE(cgroup_limits(path("")).memory_bytes);

  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  write("sys/fs/cgroup/memory/inner/memory.limit_in_bytes", "4096\n");
  CHECK(cgroup_limits(path("")).cores == 2U);
  CHECK(cgroup_limits(path("")).memory_bytes == 4096U);
}

}  // namespace troupe::test
