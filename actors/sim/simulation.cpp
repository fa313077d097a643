#include "actors/sim/simulation.hpp"

#include <absl/strings/str_replace.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>

#include "actors/sim/faults.hpp"
#include "runtime/base/error.hpp"

namespace troupe {
namespace {

constexpr std::chrono::minutes kTimeToFinish{15};
/// The limit on steps for each program, which is far more than any scenario needs. It ends a
/// scenario whose actors keep each other busy for ever.
constexpr uint64_t kMaxSteps = 2'000'000;
constexpr uint32_t kMaxFaults = 24;

}  // namespace

/// Replaces the default logger while it lives, and passes each log line to a function.
class LogCapture {
 public:
  explicit LogCapture(std::function<void(std::string_view)> take) {
    const auto sink = std::make_shared<LineSink>();
    sink->take = std::move(take);
    spdlog::set_default_logger(std::make_shared<spdlog::logger>("simulation", sink));
  }
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture() { spdlog::set_default_logger(usual_); }

 private:
  struct LineSink final : spdlog::sinks::base_sink<spdlog::details::null_mutex> {
    void sink_it_(const spdlog::details::log_msg& line) override {
      take({line.payload.data(), line.payload.size()});
    }
    void flush_() override {}
    std::function<void(std::string_view)> take;
  };

  std::shared_ptr<spdlog::logger> usual_ = spdlog::default_logger();
};

struct Simulation::Parts {
  explicit Parts(uint64_t seed) : processes(seed) { outcome.seed = seed; }

  void log(std::string_view line) {
    const Life* life = processes.current();
    if (life != nullptr && !life->alive) return;
    processes.world.note(life != nullptr ? life->host : "",
                         absl::StrReplaceAll(std::string(line), {{"\n  ", "; "}}));
    if (listen) listen(line);
  }

  /// Takes steps until `done()` is true or a check has failed, and then returns true. Returns false
  /// if the time or the steps run out first, or if `each_step()` returns false.
  bool run(const std::function<bool()>& done, const std::function<bool()>& each_step) {
    const Time deadline = processes.world.now() + kTimeToFinish;
    for (uint64_t steps = 0; !outcome.failure && !done(); ++steps) {
      if (steps > kMaxSteps * (10 + processes.work.size()) || processes.world.now() > deadline ||
          !each_step())
        return false;
      processes.step();
    }
    return true;
  }

  Outcome outcome;
  std::function<void(std::string_view)> listen;
  SimNetwork::Frames repeatable = [](std::string_view) { return true; };
  LogCapture capture{[this](std::string_view line) { log(line); }};
  SimProcesses processes;
  Faults faults = usual_faults(processes, repeatable);
};

Simulation::Outcome Simulation::of(uint64_t seed, const Scenario& scenario) {
  Parts parts(seed);
  Simulation simulation(parts);
  try {
    scenario(simulation);
  } catch (const std::exception& exception) {
    simulation.check(false, explain(exception));
  }
  parts.outcome.digest = parts.processes.world.digest();
  parts.outcome.timeline = parts.processes.world.timeline();
  return parts.outcome;
}

Random& Simulation::random() { return parts_.processes.world.random; }

MemoryDisk& Simulation::disk() { return parts_.processes.files.disk; }

void Simulation::add(Program program) { parts_.processes.add(std::move(program)); }

void Simulation::use_fixed_timing(Seconds latency) {
  parts_.processes.network.set_latency(latency);
  parts_.processes.steps_take_time = false;
}

void Simulation::add_fault(const std::string& name, std::function<std::string()> inject) {
  parts_.faults[name] = std::move(inject);
}

void Simulation::remove_fault(const std::string& name) { parts_.faults.erase(name); }

void Simulation::repeat_only(std::function<bool(std::string_view)> frames) {
  parts_.repeatable = std::move(frames);
}

void Simulation::crash_all() { crash_everything(parts_.processes, false); }

// Faults are drawn for each step and not for each second, so they strike when the most is going on.
// A seed uses only some kinds of fault, which tests each of them more deeply than a mix of all
// kinds would.
void Simulation::run(const std::function<bool()>& done) {
  World& world = parts_.processes.world;
  const double chance_of_kind = 0.15 + 0.7 * world.random.unit();
  std::vector<Faults::value_type> drawn;
  for (const auto& fault : parts_.faults) {
    if (world.chance(chance_of_kind)) drawn.push_back(fault);
  }
  uint32_t left = drawn.empty() ? 0 : 1 + world.random.below(kMaxFaults);
  const double rate = 1 / world.some_time(100, 1500).count();
  uint32_t burst = 0;
  parts_.run(done, [&] {
    // Faults sometimes come in bursts, so that one strikes during the recovery from another.
    if (left == 0 || !world.chance(burst > 0 && burst-- > 0 ? 0.01 : rate)) return left > 0;
    const auto& [name, inject] = drawn[world.random.below(static_cast<uint32_t>(drawn.size()))];
    const std::string what = inject();
    if (what.empty()) return true;
    world.note("FAULT", fmt::format("{}: {}", name, what));
    ++parts_.outcome.faults[name];
    burst = world.chance(0.3) ? 100 : 0;
    --left;
    return true;
  });
  // The last faults get time to run their course before everything is healed.
  const Time until = world.now() + 6 * SimNetwork::kPeerTimeout;
  parts_.run(done, [&] { return world.now() < until; });
  parts_.processes.heal();
  note("everything is healed");
  run_calmly(done);
}

void Simulation::run_calmly(const std::function<bool()>& done) {
  check(parts_.run(done, [] { return true; }), "it hangs, though nothing is wrong any more");
  if (parts_.outcome.failure) throw Error("{}", *parts_.outcome.failure);
}

void Simulation::check(bool holds, const std::string& otherwise) {
  if (holds || parts_.outcome.failure) return;
  parts_.outcome.failure = otherwise;
  parts_.processes.world.note("FAILURE", otherwise);
}

Simulation::Work Simulation::work_of(const std::string& program) const {
  return parts_.processes.work[program];
}

void Simulation::note(const std::string& what) { parts_.log(what); }

void Simulation::on_log(std::function<void(std::string_view)> listen) {
  parts_.listen = std::move(listen);
}

std::string describe(const Simulation::Outcome& outcome, size_t lines) {
  const size_t first = outcome.timeline.size() - std::min(lines, outcome.timeline.size());
  std::string text = first > 0 ? fmt::format("({} lines before these)\n", first) : "";
  for (size_t i = first; i < outcome.timeline.size(); ++i) text += outcome.timeline[i] + '\n';
  if (!outcome.failure) return text;
  return fmt::format("{}seed {} fails: {}\n", text, outcome.seed, *outcome.failure);
}

}  // namespace troupe
