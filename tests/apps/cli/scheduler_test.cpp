#include "runtime/host/machine.hpp"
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
      SLURM_PROCID=$rank start rank$rank troupe launch --listen $HOST:7000 $JOB --passes 100 --output m
    done
    trains_on
    kill -9 $(pgrep -P $rank2)
    has_restarted() { [[ $(troupe status $MASTER) == *"launch > worker 1: restarts 1"* ]]; }
    await has_restarted
    for rank in 0 1 2; do ends_with 0 rank$rank; done)");
  CHECK(counts("m") == rows.times(100));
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

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "nodes reach a machine that resolves its own name to loopback") {
  if (!run_apart("own_name.sh")) return;
  for (const char* model : {"by-hand", "by-list", "by-flag"}) CHECK(counts(model) == rows.times(1));
  CHECK(read("health") == "ok\n");
  CHECK(read("closed.out") == "127.0.1.1:7001\n");
  CHECK(read("closed.log") == Has{"no other machine can connect"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "recipe: the manual's mpirun command works under MPICH") {
  if (run(R"(test -x "$BUILD/mpich/bin/mpirun")").status != 0) {
    MESSAGE("SKIPPED: MPICH is missing; ./run recipes installs it");
    return;
  }
  const std::string mpirun = R"("$BUILD/mpich/bin/mpirun" -n 4 )";
  const std::string job = " $JOB --mode sync --output m";
  const Json digest = json("troupe train" + job).at("model_digest");
  CHECK(json(mpirun + "troupe launch --shards 2" + job).at("model_digest") == digest);
  // Behind a script, each rank has another parent.
  write("script", "troupe launch \"$@\"; exit $?");
  CHECK(json(mpirun + "bash script" + job).at("model_digest") == digest);
}

TEST_CASE_FIXTURE(ClusterWorkspace, "launch in srun's interactive shell waits for no other rank") {
  const std::string slurm = R"(
    export SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NUM_NODES=1 SLURM_JOB_ID=7 SLURM_PROCID=0
    export SLURM_PTY_PORT=4000 PMI_RANK=0 PMI_SIZE=2 JOB HOST SHELL=/bin/bash
    )";
  // script(1) gives the shell a terminal, and -m turns on job control as an interactive shell does.
  write("typed", "export SLURM_TASK_PID=$$; troupe launch $JOB --output m 2>shell.log; exit $?");
  output(slurm + "script -qec 'bash -m typed' /dev/null");
  CHECK(read("shell.log") == Has{"the whole cluster starts on this machine"});
  CHECK(counts("m") == rows.times(1));

  // These are still ranks: one that srun starts from that shell, and one that is given the
  // terminal.
  write("rank", "SLURM_TASK_PID=$$ exec troupe launch $JOB --shards 1 --trainers 2 2>&1");
  for (const char* command : {"setsid -w bash rank", "script -qec 'bash rank' /dev/null"})
    CHECK(run(slurm + command).out == Has{"--trainers must be from 1 to 1"});
}

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "ranks divide the cores that Slurm gave them on their machine") {
  const auto threads = [&](const std::string& variables) {
    return output(variables + R"sh( SLURM_STEP_NUM_TASKS=9 SLURM_STEP_NUM_NODES=3 SLURM_PROCID=8 \
      SLURM_STEP_TASKS_PER_NODE='4(x2),1' start rank troupe launch --listen $HOST:7000 $JOB
      await pgrep -P $rank -f -- --threads= >node
      ps -ww -o args= -p $(<node) | sed -E 's/.*--threads=([0-9]+).*/\1/' | tr -d '\n')sh");
  };
  CHECK(threads("SLURM_CPUS_ON_NODE=1 SLURM_NODEID=2") == "1");
  CHECK(threads("SLURM_CPUS_ON_NODE=4 SLURM_NODEID=1") == "1");
  CHECK(threads("SLURM_CPUS_ON_NODE=2 SLURM_NODEID=2") ==
        std::to_string(std::min(usable_cores(), 2U)));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a signal while launch waits for its master is not a failure") {
  // Only the master opens the cache, and it waits for ever to open a FIFO in place of a file.
  output(R"(
    mkdir -p cache/troupe-cache; mkfifo cache/troupe-cache/CURRENT
    start job troupe launch $JOB --cache cache
    await pgrep -P $job
    kill $job; ends_with 143 job)");
  CHECK(read("job.log") == Has{"interrupted"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a node reports to systemd's watchdog, even without a master") {
  write("systemd.py", R"(import socket, sys
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind(sys.argv[1].replace("@", "\0"))
print("ready", flush=True)
for _ in range(3):
    print(listener.recv(99).decode(), flush=True))");
  for (const std::string address : {"notify", "@troupe-$HOST"}) {
    output("export NOTIFY_SOCKET=" + address + R"(
      start systemd timeout 100 /usr/bin/python3 systemd.py $NOTIFY_SOCKET; await test -s systemd.out
      WATCHDOG_USEC=400000 worker w
      ends_with 0 systemd)");
    CHECK(read("systemd.out") == "ready\nWATCHDOG=1\nWATCHDOG=1\nWATCHDOG=1\n");
  }
}

TEST_CASE_FIXTURE(ClusterWorkspace, "the Kubernetes containers pass their liveness probes") {
  write("pods.py", R"py(import shlex, sys, yaml
for item in yaml.safe_load_all(open(sys.argv[1])):
    if "template" not in item["spec"]:
        continue
    name = item["metadata"]["name"].removeprefix("troupe-")
    (container,) = item["spec"]["template"]["spec"]["containers"]
    assert container["imagePullPolicy"] == "IfNotPresent"
    host = {"master": "10.9.0.1", "shard": "10.9.0.2", "worker": "10.9.0.3"}[name]
    words = shlex.join(container["args"]).replace("$(RANK)", "0").replace("troupe:", "10.9.0.1:")
    probe = container["livenessProbe"]
    if get := probe.get("httpGet"):
        url = f"{get['scheme']}://{host}:{get['port']}{get['path']}"
        check = f"curl --noproxy '*' -fsSk {url}"
    else:
        check = shlex.join(probe["exec"]["command"])
    lines = f"start {name} on {host[-1]} troupe {words}\n"
    lines += f"probe() (on {host[-1]} {check}); await probe >{name}.probe"
    print(lines.replace("=/tls", "=tls").replace("=/shared", "=shared")))py");
  if (!run_apart("pods.sh")) return;
  CHECK(read("master.probe") == Has{"master at"});
  CHECK(read("shard.probe") == "ok\n");
  CHECK(read("worker.probe") == "ok\n");
}

}  // namespace troupe::test
