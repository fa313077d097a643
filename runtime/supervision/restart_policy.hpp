#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <vector>

#include "runtime/host/clock.hpp"

namespace troupe {

/// Who starts again with a child that has ended.
enum class Strategy {
  kOneForOne,   ///< Nobody else.
  kOneForAll,   ///< All the others.
  kRestForOne,  ///< Those that were started after it.
};

/// When a child starts again.
enum class Restart {
  kPermanent,  ///< Always.
  kTransient,  ///< Unless it ended well by itself.
  kTemporary,  ///< Never, not even with a sibling.
};

/// More than `restarts` in `period` make a supervisor give up. A child's pause before it starts
/// again doubles with each of its own restarts in that period.
struct Intensity {
  uint32_t restarts = 5;
  std::chrono::milliseconds period{10'000};
  std::chrono::milliseconds first_pause{10};
  std::chrono::milliseconds longest_pause{1000};
};

/// What a supervisor does, be its children actors or processes. It is told which have ended, and
/// asked what comes next. Children start in order, and stop one at a time from the last. Not
/// thread-safe.
class RestartPolicy {
 public:
  struct Step {
    enum Kind { kStart, kStop } kind;
    size_t child;
  };

  /// The children are running.
  RestartPolicy(Strategy strategy, Intensity intensity, const std::vector<Restart>& children);

  /// Also for a child that was told to stop, or that could not be started.
  void ended(size_t child, bool failed, Time now);
  /// Stops every child for good.
  void shut_down();

  /// Call it until it is empty: after each of those, and at `wake_time`.
  std::optional<Step> next(Time now);
  std::optional<Time> wake_time() const;

  bool has_given_up() const { return given_up_; }
  /// It has given up or was shut down, and no child is left.
  bool is_over() const;

 private:
  enum class State { kRunning, kDoomed, kStopping, kPausing, kGone };
  struct Child {
    Restart restart = Restart::kPermanent;
    State state = State::kRunning;
    Time start_at = {};
  };

  bool any_is(State state) const;
  /// Notes a restart, and returns the pause before it.
  std::chrono::milliseconds count_restart(size_t child, Time now);

  Strategy strategy_;
  Intensity intensity_;
  std::vector<Child> children_;
  std::deque<std::pair<Time, size_t>> recent_;
  bool ending_ = false;
  bool given_up_ = false;
};

}  // namespace troupe
