#pragma once

// This folder holds the simulated clock, disk and network on which the simulator runs a whole
// cluster in one thread. Each of them can inject faults. See docs/simulator.md.
//
// All time and all randomness come from one World, so a run with the same seed repeats exactly.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/base/hash.hpp"
#include "runtime/base/random.hpp"
#include "runtime/host/clock.hpp"

namespace troupe {

/// One simulated process, from its start to its death. It has a machine of its own, named `host`.
struct Life {
  std::string host;
  bool alive = true;
  bool frozen = false;
  /// Whether the process died in a power cut. Its peers are then not told, and what it had not
  /// synced may be lost.
  bool powerless = false;

  bool runs() const { return alive && !frozen; }
};

/// A simulation's clock, event queue, random numbers and record of what happened. Not thread-safe.
class World final : public Clock {
 public:
  explicit World(uint64_t seed) : random{seed} {}

  Time now() const override { return now_; }
  void advance_to(Time time) { now_ = std::max(now_, time); }

  /// Schedules an event. Events that are due at the same time run in the order in which they were
  /// scheduled.
  void after(Seconds delay, std::function<void()> event) {
    events_.emplace(now_ + std::chrono::ceil<Time::duration>(delay), std::move(event));
  }
  Time next_event() const { return events_.empty() ? Time::max() : events_.begin()->first; }
  void run_next_event() { events_.extract(events_.begin()).mapped()(); }
  void drop_events() { events_.clear(); }

  bool chance(double probability) { return random.unit() < probability; }
  /// Returns a random time between `least` and `most` seconds, with each order of magnitude equally
  /// likely.
  Seconds some_time(double least, double most);

  /// Adds `bytes` and the current time to the digest. Two runs have the same digest only if the
  /// same things happened at the same times.
  void trace(std::string_view bytes) {
    digest_ = stable_hash(bytes, digest_ + static_cast<uint64_t>(now_.time_since_epoch().count()));
  }
  /// Adds a line to the timeline, and to the digest.
  void note(std::string_view who, std::string_view what);
  uint64_t digest() const { return digest_; }
  const std::vector<std::string>& timeline() const { return timeline_; }

  Random random;

 private:
  Time now_;
  std::multimap<Time, std::function<void()>> events_;
  uint64_t digest_ = 0;
  std::vector<std::string> timeline_;
};

}  // namespace troupe
