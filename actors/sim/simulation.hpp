#pragma once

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

/// All that a simulated process may use. Its actors must be event-based and not detached.
struct Machine {
  caf::actor_system& system;
  Host host;
  Transport& transport;
  /// Where others reach it.
  Address address;
  /// No other process has it.
  uint64_t id;
  /// Ends the process, for the reason given. It is started again.
  std::function<void(const std::string&)> exit;
  /// Calls a function later, unless the process has died by then.
  std::function<void(Seconds, std::function<void()>)> after;
};

/// What a process is made of. When it dies, `state` is dropped and `actors` are killed.
struct Process {
  std::shared_ptr<void> state = {};
  /// One of the faults kills any one of these alone.
  std::function<std::vector<caf::actor>()> actors = {};
};

/// Something that is kept running: it is started again when it has died.
struct Program {
  /// Also its host's name.
  std::string name;
  std::function<Process(const Machine&)> start;
  /// No fault is aimed at it, though its connections to others suffer theirs.
  bool sturdy = false;
  /// Each start has a new address, and one may begin while a frozen one is still there.
  bool movable = false;
};

/// Processes, a network and a shared disk, in one thread and on virtual time. Everything that
/// happens follows from the seed. While one lives, logs go to its timeline.
class Simulation {
 public:
  struct Outcome {
    uint64_t seed = 0;
    std::optional<std::string> failure;
    /// How many of each kind were injected.
    std::map<std::string, uint64_t> faults;
    uint64_t digest = 0;
    std::vector<std::string> timeline;
  };
  using Scenario = std::function<void(Simulation&)>;

  /// An exception that leaves the scenario is a failure.
  static Outcome of(uint64_t seed, const Scenario& scenario);

  Random& random();
  /// The shared disk, with no faults.
  MemoryDisk& disk();
  void add(Program program);

  /// A seed draws which of the faults it has, and how often. `inject` returns what it did, or
  /// nothing if it could do nothing.
  void add_fault(const std::string& name, std::function<std::string()> inject);
  void remove_fault(const std::string& name);
  /// Which frames may be repeated. By default any.
  void repeat_only(std::function<bool(std::string_view)> frames);
  /// Kills every process that is not sturdy.
  void crash_all();

  /// Injects faults until `done()` or there have been enough. Then it heals everything, and fails
  /// unless `done()` comes within a quarter of an hour. It throws after any failure.
  void run(const std::function<bool()>& done);
  /// The same with no faults.
  void run_calmly(const std::function<bool()>& done);

  /// What a program's actors have handled so far, and the real time that it took them.
  struct Work {
    uint64_t messages = 0;
    Seconds time = {};
  };
  Work work_of(const std::string& program) const;

  /// Fails the simulation unless `holds`. It may be called from anywhere, and returns.
  void check(bool holds, const std::string& otherwise);
  void note(const std::string& what);
  /// Is given each line that a process logs.
  void on_log(std::function<void(std::string_view)> listen);

  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

 private:
  struct Parts;
  explicit Simulation(Parts& parts) : parts_(parts) {}
  Parts& parts_;
};

/// What failed, with the last `lines` of the timeline.
std::string describe(const Simulation::Outcome& outcome, size_t lines);

}  // namespace troupe
