// These tests give troupe what a container gives it: pid 1, a cgroup's limits, and a sudden end.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct Container : ClusterWorkspace {
  /// Marks the test as skipped, and returns false, if this user may not make namespaces.
  bool can_be_made() const {
    const bool allowed = run("unshare -r --pid --fork --mount-proc true").status == 0;
    if (!allowed) MESSAGE("SKIPPED: this user may not make pid and mount namespaces");
    return allowed;
  }
  /// Runs a script in which `contain NAME COMMAND...` starts the command with pid 1. $first is then
  /// its pid outside, and temporary folders are made in tmp.
  void with_pid_one(const std::string& script) const {
    output(R"sh(mkdir tmp; export TMPDIR=$PWD/tmp
      contain() {
        start "$1" unshare -r --pid --kill-child --mount-proc "${@:2}"
        await pgrep -P "${!1}" >first; first=$(<first)
      }
      has_scratch() { compgen -G 'tmp/troupe-*/stream-1' >/dev/null; }
      mkfifo stream; exec 9<>stream
      )sh" +
           script);
  }
  /// Returns a command that runs its arguments in a cgroup with these files. They lie on a tmpfs
  /// that hides the real ones, in a mount namespace of the command's own.
  std::string limited_by(const std::string& files) const {
    write("limited", R"sh(mount -t tmpfs none /sys/fs/cgroup
      for top in $(awk '/ - cgroup2? / { print $5 }' /proc/self/mountinfo); do
        mkdir -p $top; (cd $top; )sh" +
                         files + R"sh()
      done
      exec "$@")sh");
    return "unshare -r --mount bash -e limited ";
  }
  bool has_cgroups() const {
    const bool found =
        run("grep -E ' /sys/fs/cgroup.* - cgroup2? ' /proc/self/mountinfo").status == 0;
    if (!found) MESSAGE("SKIPPED: no cgroups are mounted");
    return found;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Container, "with pid 1 a command ends on SIGTERM, and keeps its exit status") {
  if (!can_be_made()) return;
  with_pid_one(R"(
    contain check troupe check --feed feed --data stream
    await has_scratch
    kill $first; ends_with 143 check
    ls -A tmp >left
    contain node troupe node --role master; await test -s node.out
    kill $first; ends_with 0 node)");
  CHECK(read("left").empty());
  CHECK(read("node.log") == Has{"has left the cluster"});
  CHECK(error("unshare -r --pid --fork troupe train --nonsense", 2) == Has{"--nonsense"});
}

TEST_CASE_FIXTURE(Container, "the scratch folder of a killed container goes, and no other folder") {
  if (!can_be_made()) return;
  with_pid_one(R"(
    contain check troupe check --feed feed --data stream
    await has_scratch
    scratch=$(echo tmp/troupe-*)
    troupe generate clicks --rows 1 >rows
    test -e $scratch/stream-1

    kill -9 $first; wait $check || true
    test -e $scratch/stream-1
    cp -a $scratch tmp/troupe-backup
    mkdir tmp/troupe-AbC123 tmp/troupe-Remote
    printf 'troupe-Remote host far\ntroupe-Remote boot far\n' >tmp/troupe-Remote/.troupe-scratch
    mkdir kept; touch kept/file; ln -s "$PWD/kept" $scratch/link
    troupe generate clicks --rows 1 >rows
    LC_ALL=C ls tmp >left)");
  CHECK(read("left") == "troupe-AbC123\ntroupe-Remote\ntroupe-backup\n");
  CHECK(exists("kept/file"));
}

TEST_CASE_FIXTURE(Container, "a cgroup's limits set the threads and bound the memory budget") {
  if (!can_be_made() || !has_cgroups()) return;
  const std::string train =
      limited_by("echo 50000 100000 >cpu.max; echo $((500 << 20)) >memory.max") +
      "troupe train $JOB --log-level debug --memory ";
  const std::string log = log_of(train + "1GiB");
  CHECK(log == Has{"threads: 1\n"});
  CHECK(log == Has{"--memory is lowered from 1024 MiB to 400 MiB"});
  CHECK_FALSE(log_of(train + "400MiB") == Has{"lowered"});
}

TEST_CASE_FIXTURE(Container, "a process without a budget warns as it nears its cgroup's limit") {
  if (!can_be_made() || !has_cgroups()) return;
  CHECK(log_of(limited_by("echo $((2 << 20)) >memory.max") + "troupe train $JOB") ==
        Has{"is killed if its container or cgroup reaches 2 MiB"});
}

}  // namespace troupe::test
