#pragma once

#include <deque>
#include <list>

#include "actors/sim/simulation.hpp"
#include "runtime/sim/sim_disk.hpp"
#include "runtime/sim/sim_network.hpp"

namespace troupe {

/// One process of a simulation, with its own actor system.
class SimProcess {
 public:
  SimProcess(World& world, SimNetwork& network, SharedFiles& files, const Program& program,
             const std::string& host);
  SimProcess(const SimProcess&) = delete;
  SimProcess& operator=(const SimProcess&) = delete;
  /// Kills the process. Whatever its actors still do while they end has no effect.
  ~SimProcess();

  void start();
  /// Fires the process's timers that are due, and returns how many of its actors are ready to run.
  size_t ready();
  Time next_timer() const;
  /// Lets one ready actor handle one message. `actor` must be less than `ready()`.
  void step(size_t actor);

  /// Kills a random actor. Returns false if the process has none.
  bool kill_an_actor();
  /// Keeps a ready actor from running for `time`, as a slow thread or disk would. Returns false if
  /// no actor is ready.
  bool stall_an_actor(Seconds time);

  const Program& program;
  const std::shared_ptr<Life> life;
  SimDisk disk;

 private:
  struct Actors;

  void call_later(Seconds delay, std::function<void()> event);

  World& world_;
  SimNetwork& network_;
  std::unique_ptr<Transport> transport_;
  std::unique_ptr<Actors> actors_;
  Process process_;
};

/// Schedules the processes of a simulation, and restarts those that have died.
class SimProcesses {
 public:
  explicit SimProcesses(uint64_t seed);
  SimProcesses(const SimProcesses&) = delete;
  SimProcesses& operator=(const SimProcesses&) = delete;
  ~SimProcesses();

  void add(Program program);
  void start(const Program& program);
  /// Lets one actor handle one message, or runs one event. If there is neither, time jumps to the
  /// next timer or event.
  void step();

  /// Returns the processes that a fault may strike: those that are alive and not sturdy.
  std::vector<SimProcess*> exposed();
  void heal();
  /// Returns the process whose code is running now, or null.
  const Life* current() const { return current_; }

  World world;
  SimNetwork network{world};
  SharedFiles files;
  /// Whether each step moves the clock on by a few microseconds.
  bool steps_take_time = true;
  /// The work that each program's actors have done, by the program's name.
  std::map<std::string, Simulation::Work> work;

 private:
  void bury_the_dead();
  /// Removes the dead processes and rebuilds `awake_`. Returns when the next timer of any process
  /// is due.
  Time wake_all();

  std::deque<Program> programs_;
  std::list<SimProcess> processes_;
  std::map<std::string, uint32_t> starts_;
  const Life* current_ = nullptr;
  std::map<const Life*, SimProcess*> by_life_;
  /// The processes that may have an actor ready to run. Any others are noticed a few steps late.
  std::vector<SimProcess*> awake_;
  size_t steps_since_all_ = 0;
};

}  // namespace troupe
