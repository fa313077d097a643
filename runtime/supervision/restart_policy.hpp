#pragma once

// This folder decides when a supervisor restarts its children, by the rules of Erlang/OTP, and
// keeps the record of their failures.
//
// Nothing here starts or stops anything, or reads a clock. So the same policy serves both actors
// and the processes of `troupe launch`, and can be tested without either.

#include <chrono>
#include <deque>
#include <optional>
#include <vector>

#include "runtime/host/clock.hpp"

namespace troupe {

/// Which other children are restarted together with a child that has ended.
enum class Strategy {
  /// No other child is restarted.
  kOneForOne,
  /// All the other children are restarted.
  kOneForAll,
  /// The children that were started after it are restarted.
  kRestForOne,
};

/// When a child is restarted.
enum class Restart {
  /// The child is always restarted.
  kPermanent,
  /// The child is restarted unless it ended by itself without failing.
  kTransient,
  /// The child is never restarted, not even together with a sibling.
  kTemporary,
};

/// Limits how often children are restarted. A supervisor gives up after more than `restarts`
/// restarts within `period`. The pause before a child is restarted doubles with each of its own
/// restarts in that period.
struct Intensity {
  uint32_t restarts = 5;
  std::chrono::milliseconds period{10'000};
  std::chrono::milliseconds first_pause{10};
  std::chrono::milliseconds longest_pause{1000};
};

/// Decides what a supervisor does, whether its children are actors or processes. The supervisor
/// reports each child that ends, and asks for the next step. Children are started in order, and
/// stopped one at a time in reverse order. Not thread-safe.
class RestartPolicy {
 public:
  struct Step {
    enum Kind { kStart, kStop } kind;
    size_t child;
  };

  /// Makes a policy for children that are all running already.
  RestartPolicy(Strategy strategy, Intensity intensity, const std::vector<Restart>& children);

  /// Reports that a child has ended. It must also be called for a child that was told to stop, or
  /// that could not be started.
  void ended(size_t child, bool failed, Time now);
  /// Makes `next` stop every child, and never restart one.
  void shut_down();

  /// Returns the next step, if one is due. Call it until it returns nothing, after each call of
  /// `ended` or `shut_down` and at `wake_time`.
  std::optional<Step> next(Time now);
  /// Returns when the next restart is due. Returns nothing if there is none, or while a child is
  /// stopping.
  std::optional<Time> wake_time() const;

  bool has_given_up() const { return given_up_; }
  /// Returns whether the supervisor has given up or was shut down, and all its children have ended.
  bool is_over() const;

 private:
  /// A child is kDoomed if it must be stopped but has not been told yet, and kPausing while it
  /// waits to be restarted.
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
