#include "actors/sim/paced_worker.hpp"

#include <caf/event_based_actor.hpp>
#include <condition_variable>
#include <deque>
#include <thread>

namespace troupe {
namespace {

/// Runs one function at a time on a thread of its own, which takes turns with the caller's thread.
class Coroutine {
 public:
  Coroutine() = default;
  Coroutine(const Coroutine&) = delete;
  Coroutine& operator=(const Coroutine&) = delete;
  /// Lets a suspended function run to its end.
  ~Coroutine() {
    ending_ = true;
    resume();
    thread_.join();
  }

  void set(std::function<void()> function) { function_ = std::move(function); }
  /// Runs the function until it suspends itself or ends. Returns whether it has ended.
  bool resume() {
    pass_turn(true);
    return !function_;
  }
  /// Suspends the coroutine that the calling thread belongs to, if there is one.
  static void suspend() {
    if (current != nullptr && !current->ending_) current->pass_turn(false);
  }

 private:
  /// Gives the turn to the coroutine or to its caller, and waits to get it back.
  void pass_turn(bool to_coroutine) {
    give_turn(to_coroutine);
    await_turn(!to_coroutine);
  }
  void give_turn(bool to_coroutine) {
    std::unique_lock lock(mutex_);
    is_running_ = to_coroutine;
    lock.unlock();
    changed_.notify_one();
  }
  void await_turn(bool of_coroutine) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_running_ == of_coroutine; });
  }

  void serve() {
    current = this;
    for (await_turn(true); true; pass_turn(false)) {
      if (function_) function_();
      function_ = nullptr;
      if (ending_) return give_turn(false);
    }
  }

  static inline thread_local Coroutine* current = nullptr;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_running_ = false;
  bool ending_ = false;
  std::function<void()> function_;
  std::thread thread_{[this] { serve(); }};
};

/// Tells a paced worker that the time of its batch has passed.
using TimeIsUp = caf::atom_constant<caf::atom("time_is_up")>;

class PacedWorkerState {
 public:
  PacedWorkerState(caf::event_based_actor* self, const Machine& machine,
                   std::function<Seconds()> batch_time)
      : self_(self), after_(machine.after), batch_time_(std::move(batch_time)) {}

  void add(Chore chore) {
    chores_.push_back({std::move(chore), self_->make_response_promise()});
    if (chores_.size() > 1) return;
    begin_first();
    work();
  }

  /// Goes on with the chores until one is suspended, or none is left.
  void work() {
    while (coroutine_.resume()) {
      caf::response_promise& promise = chores_.front().promise;
      failure_ ? promise.deliver(to_error(*failure_)) : void(promise.deliver(pb::Ready()));
      chores_.pop_front();
      if (chores_.empty()) return;
      begin_first();
    }
    after_(batch_time_(), [self = caf::actor(self_)] { caf::anon_send(self, TimeIsUp::value); });
  }

 private:
  struct Waiting {
    Chore chore;
    caf::response_promise promise;
  };

  void begin_first() {
    failure_.reset();
    coroutine_.set([this, run = std::move(chores_.front().chore.run)] {
      try {
        run();
      } catch (const std::exception& exception) {
        failure_ = explain(exception);
      }
    });
  }

  caf::event_based_actor* self_;
  decltype(Machine::after) after_;
  std::function<Seconds()> batch_time_;
  std::deque<Waiting> chores_;
  std::optional<std::string> failure_;
  /// It comes last, because its function uses the other members until it is destroyed.
  Coroutine coroutine_;
};

caf::behavior paced_worker_behavior(caf::event_based_actor* self, const Machine& machine,
                                    std::function<Seconds()> batch_time) {
  const auto state = std::make_shared<PacedWorkerState>(self, machine, std::move(batch_time));
  return {[state](Chore& chore) { state->add(std::move(chore)); },
          [state](TimeIsUp) { state->work(); }};
}

}  // namespace

Worker spawn_paced_worker(const Machine& machine, std::function<Seconds()> batch_time) {
  return caf::actor_cast<Worker>(
      machine.system.spawn(paced_worker_behavior, machine, std::move(batch_time)));
}

void spend_batch_time() { Coroutine::suspend(); }

}  // namespace troupe
