#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/base/hash.hpp"
#include "runtime/base/random.hpp"
#include "runtime/host/clock.hpp"

namespace troupe {

/// One run of a simulated program, on a machine of its own.
struct Life {
  std::string host;
  bool alive = true;
  bool frozen = false;
  /// It died with its machine: nobody is told, and what it had not synced may be lost.
  bool powerless = false;

  bool runs() const { return alive && !frozen; }
};

/// A simulation's time, chance and record. Not thread-safe.
class World final : public Clock {
 public:
  explicit World(uint64_t seed) : random{seed} {}

  Time now() const override { return now_; }
  void advance_to(Time time) { now_ = std::max(now_, time); }

  /// Events of one time keep their order.
  void after(Seconds delay, std::function<void()> event) {
    events_.emplace(now_ + std::chrono::ceil<Time::duration>(delay), std::move(event));
  }
  Time next_event() const { return events_.empty() ? Time::max() : events_.begin()->first; }
  void run_next_event() { events_.extract(events_.begin()).mapped()(); }
  void drop_events() { events_.clear(); }

  bool chance(double probability) { return random.unit() < probability; }
  /// Between the two, with each order of magnitude as likely as the next.
  Seconds some_time(double least, double most);

  /// Adds to the digest, which two runs share only if the same things happened at the same times.
  void trace(std::string_view bytes) {
    digest_ = stable_hash(bytes, digest_ + static_cast<uint64_t>(now_.time_since_epoch().count()));
  }
  /// The same, and adds a line to the timeline.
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
