#pragma once

// This folder holds the simulator, and the scenarios that it runs on troupe's own roles. A
// simulation runs real actors in one thread, on the virtual time, network and disk of runtime/sim,
// and injects faults into them.
//
// Everything that happens follows from the seed, so any failure can be replayed. For that to hold,
// simulated code must take its time, its random numbers and its I/O from the simulation.

#include <caf/actor.hpp>
#include <caf/actor_system.hpp>
#include <functional>
#include <map>
#include <optional>

#include "runtime/base/random.hpp"
#include "runtime/host/host.hpp"
#include "runtime/host/memory_disk.hpp"
#include "runtime/net/transport.hpp"

namespace troupe {

/// Everything that a simulated process may use. The process's actors must be event-based, and must
/// not be detached.
struct Machine {
  caf::actor_system& system;
  Host host;
  Transport& transport;
  /// The address at which other processes reach this one.
  Address address;
  /// A random id that no other process has.
  uint64_t id;
  /// Ends the process for the given reason. The simulation then starts its program again.
  std::function<void(const std::string&)> exit;
  /// Calls a function after a delay, unless the process has died by then.
  std::function<void(Seconds, std::function<void()>)> after;
};

/// What a program's `start` returns. When the process dies, `state` is dropped and the `actors` are
/// killed.
struct Process {
  std::shared_ptr<void> state = {};
  /// Lists the process's actors. The fault "actor crash" kills one of them and leaves the rest.
  std::function<std::vector<caf::actor>()> actors = {};
};

/// A program that the simulation keeps running: whenever its process dies, a new one is started.
struct Program {
  /// The program's name, which is also the name of its host.
  std::string name;
  std::function<Process(const Machine&)> start;
  /// If true, no fault strikes this program directly, though faults of its peers still affect its
  /// connections to them.
  bool sturdy = false;
  /// If true, each new process gets a new address, and may be started while a frozen one still
  /// exists.
  bool movable = false;
};

/// Simulates processes, a network and a shared disk, in one thread and on virtual time. Everything
/// that happens follows from the seed. While a simulation exists, log lines go to its timeline.
class Simulation {
 public:
  struct Outcome {
    uint64_t seed = 0;
    std::optional<std::string> failure;
    /// How many faults of each kind were injected.
    std::map<std::string, uint64_t> faults;
    /// A hash of everything that happened. Two runs of the same seed must give the same digest.
    uint64_t digest = 0;
    std::vector<std::string> timeline;
  };
  using Scenario = std::function<void(Simulation&)>;

  /// Runs `scenario` with `seed`. An exception from the scenario counts as a failure.
  static Outcome of(uint64_t seed, const Scenario& scenario);

  Random& random();
  /// Returns the shared disk. Access through this reference suffers no faults.
  MemoryDisk& disk();
  void add(Program program);
  /// Makes the network's latency `latency`, and lets actors handle messages in no time. By default
  /// the seed draws the latency, and every message costs all the processes a few microseconds.
  void use_fixed_timing(Seconds latency);

  /// Adds a kind of fault. The seed chooses which kinds a simulation uses, and how often. `inject`
  /// returns what it did, or an empty string if it could do nothing.
  void add_fault(const std::string& name, std::function<std::string()> inject);
  void remove_fault(const std::string& name);
  /// Limits the faults that repeat messages to the frames for which `frames` returns true. By
  /// default any frame may be repeated.
  void repeat_only(std::function<bool(std::string_view)> frames);
  /// Kills every process that is not sturdy.
  void crash_all();

  /// Runs the simulation and injects faults, until `done()` is true or the seed's faults are used
  /// up. Then it heals everything, and fails unless `done()` becomes true within 15 virtual
  /// minutes. Throws if the simulation has failed for any reason.
  void run(const std::function<bool()>& done);
  /// Runs until `done()` is true, like `run`, but injects no faults.
  void run_calmly(const std::function<bool()>& done);

  /// The messages that a program's actors have handled so far, and the real time that they took.
  struct Work {
    uint64_t messages = 0;
    Seconds time = {};
  };
  Work work_of(const std::string& program) const;

  /// Marks the simulation as failed, with the message `otherwise`, unless `holds` is true. It does
  /// not throw, so it may be called from anywhere.
  void check(bool holds, const std::string& otherwise);
  /// Adds a line to the timeline.
  void note(const std::string& what);
  /// Has `listen` called with each line that a process logs.
  void on_log(std::function<void(std::string_view)> listen);

  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

 private:
  struct Parts;
  explicit Simulation(Parts& parts) : parts_(parts) {}
  Parts& parts_;
};

/// Returns the last `lines` lines of the timeline, followed by the failure if there was one.
std::string describe(const Simulation::Outcome& outcome, size_t lines);

}  // namespace troupe
