#include "actors/sim/sim_processes.hpp"

#include <caf/scheduler/test_coordinator.hpp>

#include "actors/core/caf.hpp"

namespace troupe {

struct SteppedConfig : caf::actor_system_config {
  SteppedConfig() { set("scheduler.policy", caf::atom("testing")); }
};

struct SimProcess::Actors {
  SteppedConfig config;
  caf::actor_system system{config};
  caf::scheduler::test_coordinator& scheduler =
      dynamic_cast<caf::scheduler::test_coordinator&>(system.scheduler());
  std::deque<caf::resumable*> stalled;

  void wake_one() {
    scheduler.jobs.push_back(stalled.front());
    stalled.pop_front();
  }
};

SimProcess::SimProcess(World& world, SimNetwork& network, SharedFiles& files, const Program& of,
                       const std::string& host)
    : program(of),
      life(std::make_shared<Life>(Life{host})),
      disk(world, files, life),
      world_(world),
      network_(network),
      transport_(network.transport_of(life)),
      actors_(std::make_unique<Actors>()) {
  actors_->system.await_actors_before_shutdown(false);
  actors_->scheduler.clock().current_time = world.now();
}

void SimProcess::start() {
  const auto exit = [&world = world_, life = life](const std::string& reason) {
    if (std::exchange(life->alive, false)) world.note(life->host, "it ends: " + reason);
  };
  const auto later = [this](Seconds delay, std::function<void()> event) {
    call_later(delay, std::move(event));
  };
  try {
    process_ = program.start({actors_->system,
                              {disk, disk, world_},
                              *transport_,
                              {life->host, 7000},
                              world_.random.next(),
                              exit,
                              later});
  } catch (const Error& error) {
    exit(error.what());
  }
}

void SimProcess::call_later(Seconds delay, std::function<void()> event) {
  world_.after(delay, [this, life = life, event = std::move(event)] {
    if (!life->alive) return;
    network_.on_turn(*life);
    life->frozen ? call_later(Seconds(0.1), event) : event();
  });
}

SimProcess::~SimProcess() {
  life->alive = false;
  if (process_.actors) {
    for (const auto& actor : process_.actors()) caf::anon_send_exit(actor, caf::exit_reason::kill);
  }
  network_.bury(*life);
  process_ = {};
  while (!actors_->stalled.empty()) actors_->wake_one();
  do {
    actors_->scheduler.clock().cancel_all();
  } while (actors_->scheduler.run() > 0 || actors_->scheduler.has_pending_timeout());
}

size_t SimProcess::ready() {
  if (!life->runs()) return 0;
  actors_->scheduler.clock().current_time = world_.now();
  if (next_timer() <= world_.now()) actors_->scheduler.clock().trigger_expired_timeouts();
  return actors_->scheduler.jobs.size();
}

Time SimProcess::next_timer() const {
  const auto& timers = actors_->scheduler.clock().schedule();
  return timers.empty() || !life->runs() ? Time::max() : timers.begin()->first;
}

void SimProcess::step(size_t actor) {
  auto& jobs = actors_->scheduler.jobs;
  std::swap(jobs.front(), jobs.at(actor));
  actors_->scheduler.try_run_once();
}

bool SimProcess::kill_an_actor() {
  auto actors = process_.actors ? process_.actors() : std::vector<caf::actor>();
  std::erase(actors, nullptr);
  if (actors.empty()) return false;
  caf::anon_send_exit(actors[world_.random.below(static_cast<uint32_t>(actors.size()))],
                      caf::exit_reason::kill);
  return true;
}

bool SimProcess::stall_an_actor(Seconds time) {
  auto& jobs = actors_->scheduler.jobs;
  if (jobs.empty()) return false;
  actors_->stalled.push_back(jobs.back());
  jobs.pop_back();
  call_later(time, [this] { actors_->wake_one(); });
  return true;
}

SimProcesses::SimProcesses(uint64_t seed) : world(seed) {
  network.on_turn = [this](const Life& life) {
    current_ = &life;
    const auto found = by_life_.find(&life);
    if (found != by_life_.end() && std::ranges::count(awake_, found->second) == 0)
      awake_.push_back(found->second);
  };
}

SimProcesses::~SimProcesses() {
  for (SimProcess& process : processes_) process.life->alive = false;
  while (!processes_.empty()) {
    const auto life = processes_.back().life;
    current_ = life.get();
    processes_.pop_back();
  }
  current_ = nullptr;
  world.drop_events();
}

void SimProcesses::add(Program program) {
  const Program& added = programs_.emplace_back(std::move(program));
  world.after(world.some_time(1e-4, 0.1), [this, &added] { start(added); });
}

void SimProcesses::start(const Program& program) {
  const uint32_t number = ++starts_[program.name];
  const std::string host =
      program.movable ? fmt::format("{}.{}", program.name, number) : program.name;
  SimProcess& process = processes_.emplace_back(world, network, files, program, host);
  world.note(host, "it starts");
  by_life_[process.life.get()] = &process;
  network.on_turn(*process.life);
  process.start();
}

void SimProcesses::bury_the_dead() {
  for (auto process = processes_.begin(); process != processes_.end();) {
    if (process->life->alive) {
      ++process;
      continue;
    }
    const auto life = process->life;
    const Program& program = process->program;
    current_ = life.get();
    by_life_.erase(life.get());
    process = processes_.erase(process);
    current_ = nullptr;
    if (life->powerless) files.cut_power(life->host, world);
    world.after(world.some_time(1e-3, 1), [this, &program] {
      const auto is_its = [&](const SimProcess& some) { return &some.program == &program; };
      if (std::ranges::none_of(processes_, is_its)) start(program);
    });
  }
}

Time SimProcesses::wake_all() {
  bury_the_dead();
  steps_since_all_ = 0;
  awake_.clear();
  Time next = Time::max();
  for (SimProcess& process : processes_) {
    if (process.ready() > 0) awake_.push_back(&process);
    next = std::min(next, process.next_timer());
  }
  return next;
}

// Looking at each of a thousand processes in every step would take most of the time. So a step
// looks only at those in `awake_`, and that list is rebuilt every few steps.
void SimProcesses::step() {
  if (steps_take_time)
    world.advance_to(world.now() + std::chrono::microseconds(1 + world.random.below(20)));
  const bool has_event = world.next_event() <= world.now();
  std::erase_if(awake_, [](SimProcess* process) { return process->ready() == 0; });
  if (++steps_since_all_ > processes_.size() / 16 || (awake_.empty() && !has_event)) {
    const Time timer = wake_all();
    if (awake_.empty() && !has_event) return world.advance_to(std::min(timer, world.next_event()));
  }
  size_t choices = has_event ? 1 : 0;
  for (SimProcess* process : awake_) choices += process->ready();
  size_t choice = world.random.below(static_cast<uint32_t>(choices));
  const auto chosen = std::ranges::find_if(awake_, [&](SimProcess* process) {
    const size_t ready = process->ready();
    if (choice < ready) return true;
    choice -= ready;
    return false;
  });
  if (chosen == awake_.end()) {
    world.run_next_event();
  } else {
    SimProcess& process = **chosen;
    current_ = process.life.get();
    const Time began = SteadyClock().now();
    process.step(choice);
    Simulation::Work& done = work[process.program.name];
    ++done.messages;
    done.time += SteadyClock().now() - began;
  }
  current_ = nullptr;
}

std::vector<SimProcess*> SimProcesses::exposed() {
  std::vector<SimProcess*> found;
  for (SimProcess& process : processes_) {
    if (process.life->alive && !process.program.sturdy) found.push_back(&process);
  }
  return found;
}

void SimProcesses::heal() {
  network.heal();
  for (SimProcess& process : processes_) {
    process.life->frozen = false;
    process.disk.heal();
  }
}

}  // namespace troupe
