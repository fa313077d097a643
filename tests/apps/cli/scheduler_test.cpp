#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

constexpr const char* kMpirun =
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca oob_tcp_if_include lo ";

}  // namespace

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "under Open MPI each rank takes its role, and the first prints the result") {
  const std::string job = " $JOB --passes 2 --mode sync --json";
  const Json alone = json("troupe train" + job);
  for (const std::string ranks :
       {"-n 4 troupe launch --state state", "-n 4 troupe launch --shards 1 --trainers 2"}) {
    CHECK(json(kMpirun + ranks + job + " --output m").at("model_digest") ==
          alone.at("model_digest"));
    CHECK(counts("m") == rows.times(2));
  }
  const std::string mpirun = kMpirun;
  CHECK(error(mpirun + "-n 5 troupe launch --shards 1 --trainers 2 $JOB", 2) ==
        Has{"take 3 ranks"});
  CHECK(output(mpirun + "-n 2 troupe train $JOB 2>&1") == Has{"use troupe launch"});
  write("bad", "1 2 x\n");
  CHECK(error(mpirun + "-n 2 troupe launch $MODEL --train bad") == Has{"bad:1"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "ranks end when mpirun is killed, and the job resumes") {
  output(std::string("MPIRUN='") + kMpirun + R"('
    job="$MPIRUN -n 3 troupe launch --listen $HOST:7000 $JOB --passes 100 --state state --output m"
    start first $job --log-level error
    trains_on
    ranks=$(pgrep -P $first)
    kill -9 $first
    for rank in $ranks; do await is_gone $rank; done
    test ! -e m/__model__
    $job)");
  CHECK(counts("m") == rows.times(100));
}

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "with Slurm's variables a rank starts its node again when that dies") {
  output(R"(
    export SLURM_STEP_NUM_TASKS=3 SLURM_STEP_NUM_NODES=1 SLURM_JOB_ID=7 SLURM_STEP_ID=0
    for rank in 2 1 0; do
      SLURM_PROCID=$rank start rank$rank troupe launch --listen $HOST:7000 $JOB --passes 30 --output m
    done
    trains_on
    kill -9 $(pgrep -P $rank2)
    has_restarted() { [[ $(troupe status $MASTER) == *"launch > worker 1: restarts 1"* ]]; }
    await has_restarted
    for rank in 0 1 2; do ends_with 0 rank$rank; done)");
  CHECK(counts("m") == rows.times(30));
  CHECK_FALSE(read("rank0.out").empty());
  CHECK(read("rank1.out").empty());
}

TEST_CASE_FIXTURE(ClusterWorkspace, "the systemd units' commands make a cluster") {
  output(R"sh(
    units=$SOURCE/config/deploy/systemd
    TLS=$(certificates tls) LISTEN=$HOST:7000 STATE=state SHARDS=1 MEMORY=1GiB HTTP=$HOST:8080
    command_of() { sed -n 's,^ExecStart=/usr/bin/,,; T; s/%i/0/; s/${MASTER}/$LISTEN/; p' "$units/$1"; }
    for unit in master shard@ worker; do eval "start ${unit%@} $(command_of troupe-$unit.service)"; done
    troupe train $JOB $MASTER $TLS --output m)sh");
  CHECK(counts("m") == rows.times(1));
}

}  // namespace troupe::test
