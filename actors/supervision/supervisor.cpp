#include "actors/supervision/supervisor.hpp"

#include <spdlog/spdlog.h>

#include "actors/core/caf.hpp"
#include "runtime/base/error.hpp"

namespace troupe {
namespace {

using Supervisor = caf::typed_actor<Notice<Chore>>;

/// The handles of a supervisor's running children. Its destructor kills them, so that no child
/// outlives its supervisor.
struct Children {
  explicit Children(size_t count) : handles(count) {}
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children() {
    for (const caf::actor& child : handles) caf::anon_send_exit(child, caf::exit_reason::kill);
  }
  std::vector<caf::actor> handles;
};

caf::actor start_child(const ChildSpec& spec) {
  caf::actor child = spec.start();
  if (!child) throw Error("the {} was not spawned", spec.name);
  return child;
}

std::vector<Restart> restarts_of(const SupervisorSpec& spec) {
  std::vector<Restart> restarts;
  restarts.reserve(spec.children.size());
  for (const ChildSpec& child : spec.children) restarts.push_back(child.restart);
  return restarts;
}

class SupervisorState {
 public:
  SupervisorState(SupervisorSpec spec, std::unique_ptr<Children> children)
      : spec_(std::move(spec)),
        children_(std::move(children)),
        policy_(spec_.strategy, spec_.intensity, restarts_of(spec_)) {}

  void attach(Supervisor::pointer self) {
    self_ = self;
    on_down(self, [this](const caf::actor_addr& who, const caf::error& reason) {
      const auto& handles = children_->handles;
      const auto child = std::find(handles.begin(), handles.end(), who);
      if (child == handles.end()) return;
      ended(static_cast<size_t>(child - handles.begin()), reason);
      act();
    });
    on_exit(self, [this](const caf::error& reason) {
      if (!ending_) ending_ = reason;
      policy_.shut_down();
      act();
    });
    for (const caf::actor& child : children_->handles) self->monitor(child);
  }

 private:
  Time now() const { return self_->clock().now(); }

  void ended(size_t child, const caf::error& reason) {
    const bool failed = reason && reason != caf::exit_reason::user_shutdown;
    const std::string what =
        fmt::format("the {} {}", spec_.children[child].name,
                    failed ? "died: " + to_message(self_->system(), reason) : "ended");
    children_->handles[child] = nullptr;
    policy_.ended(child, failed, now());
    if (ending_) return;
    if (failed) spdlog::warn(what);
    if (failed && spec_.on_failure)
      spec_.on_failure(spec_.children[child].name, to_message(self_->system(), reason));
    if (!policy_.has_given_up()) return;
    ending_ =
        to_error(fmt::format("{}\n  the {} gave up after {} restarts in {:g} s", what, spec_.name,
                             spec_.intensity.restarts, Seconds(spec_.intensity.period).count()));
  }

  /// Starts and stops children as the policy says, and sets a timer for the policy's next step.
  void act() {
    while (const auto step = policy_.next(now())) {
      step->kind == RestartPolicy::Step::kStart ? start(step->child) : stop(step->child);
    }
    if (policy_.is_over()) return self_->quit(ending_);
    const auto wake = policy_.wake_time();
    if (!wake || std::exchange(alarm_, wake) == wake) return;
    after(self_, std::chrono::ceil<std::chrono::milliseconds>(*wake - now()), [this] {
      alarm_.reset();
      act();
    });
  }

  void start(size_t child) {
    try {
      self_->monitor(children_->handles[child] = start_child(spec_.children[child]));
    } catch (const std::exception& exception) {
      ended(child, to_error(explain(exception)));
    }
  }

  void stop(size_t child) {
    shut_down(children_->handles[child]);
    after(self_, spec_.children[child].time_to_stop,
          [this, child, id = children_->handles[child].id()] {
            const caf::actor& still = children_->handles[child];
            if (still && still.id() == id) caf::anon_send_exit(still, caf::exit_reason::kill);
          });
  }

  Supervisor::pointer self_ = nullptr;
  SupervisorSpec spec_;
  std::unique_ptr<Children> children_;
  RestartPolicy policy_;
  /// The exit reason that the supervisor will end with. It is set once the supervisor has been told
  /// to end or has given up.
  caf::error ending_;
  std::optional<Time> alarm_;
};

Supervisor::behavior_type supervisor_behavior(Supervisor::pointer self,
                                              const std::shared_ptr<SupervisorState>& state) {
  state->attach(self);
  return {[state](const Chore& reminder) { reminder.run(); }};
}

}  // namespace

caf::actor supervise(caf::actor_system& system, SupervisorSpec spec) {
  auto children = std::make_unique<Children>(spec.children.size());
  for (size_t i = 0; i < spec.children.size(); ++i) {
    children->handles[i] = start_child(spec.children[i]);
  }
  return caf::actor_cast<caf::actor>(
      system.spawn(supervisor_behavior,
                   std::make_shared<SupervisorState>(std::move(spec), std::move(children))));
}

ChildSpec subtree(caf::actor_system& system, SupervisorSpec spec, Restart restart) {
  ChildSpec child{spec.name, nullptr, restart};
  for (const ChildSpec& own : spec.children) child.time_to_stop += own.time_to_stop;
  child.start = [&system, spec = std::move(spec)] { return supervise(system, spec); };
  return child;
}

void shut_down(const caf::actor& actor) {
  caf::anon_send_exit(actor, caf::exit_reason::user_shutdown);
}

}  // namespace troupe
