#pragma once

#include <deque>
#include <list>

#include "actors/sim/simulation.hpp"
#include "runtime/sim/sim_disk.hpp"
#include "runtime/sim/sim_network.hpp"

namespace troupe {

/// A process of a simulation, with an actor system of its own.
class SimProcess {
 public:
  SimProcess(World& world, SimNetwork& network, SharedFiles& files, const Program& program,
             const std::string& host);
  SimProcess(const SimProcess&) = delete;
  SimProcess& operator=(const SimProcess&) = delete;
  /// It dies, and what its actors still do has no effect.
  ~SimProcess();

  void start();
  /// Fires its timers that are due, and returns how many actors could run.
  size_t ready();
  Time next_timer() const;
  /// Gives one of those actors one message.
  void step(size_t actor);

  /// These return false if there is no such actor.
  bool kill_an_actor();
  /// As a slow thread or disk would.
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

/// A simulation's processes: it schedules them, and starts again those that have died.
class SimProcesses {
 public:
  explicit SimProcesses(uint64_t seed);
  SimProcesses(const SimProcesses&) = delete;
  SimProcesses& operator=(const SimProcesses&) = delete;
  ~SimProcesses();

  void add(Program program);
  void start(const Program& program);
  /// One message of one actor, or one event. Time leaps when there is neither.
  void step();

  /// Those that faults may be aimed at.
  std::vector<SimProcess*> exposed();
  void heal();
  /// Whose code is running, or null.
  const Life* current() const { return current_; }

  World world;
  SimNetwork network{world};
  SharedFiles files;
  /// By program.
  std::map<std::string, Simulation::Work> work;

 private:
  void bury_the_dead();
  /// Returns when the next timer of any process is due.
  Time wake_all();

  std::deque<Program> programs_;
  std::list<SimProcess> processes_;
  std::map<std::string, uint32_t> starts_;
  const Life* current_ = nullptr;
  std::map<const Life*, SimProcess*> by_life_;
  /// Those that may have an actor to run. Others are found a few steps late.
  std::vector<SimProcess*> awake_;
  size_t steps_since_all_ = 0;
};

}  // namespace troupe
