#include "runtime/supervision/restart_policy.hpp"

#include <algorithm>

namespace troupe {

RestartPolicy::RestartPolicy(Strategy strategy, Intensity intensity,
                             const std::vector<Restart>& children)
    : strategy_(strategy), intensity_(intensity) {
  for (const Restart restart : children) children_.push_back({restart});
}

void RestartPolicy::ended(size_t child, bool failed, Time now) {
  Child& own = children_.at(child);
  const State was = own.state;
  const bool done = own.restart == Restart::kTransient && !failed && was != State::kStopping;
  const bool again = !ending_ && !done && own.restart != Restart::kTemporary;
  own.state = again ? State::kPausing : State::kGone;
  if (!again || was != State::kRunning) return;

  const Time start_at = now + count_restart(child, now);
  if (recent_.size() > intensity_.restarts) {
    given_up_ = true;
    return shut_down();
  }
  const size_t first = strategy_ == Strategy::kOneForAll ? 0 : child;
  const size_t end = strategy_ == Strategy::kOneForOne ? child + 1 : children_.size();
  for (size_t i = first; i < end; ++i) {
    children_[i].start_at = start_at;
    if (children_[i].state == State::kRunning) children_[i].state = State::kDoomed;
  }
}

std::chrono::milliseconds RestartPolicy::count_restart(size_t child, Time now) {
  while (!recent_.empty() && now - recent_.front().first >= intensity_.period) recent_.pop_front();
  std::chrono::milliseconds pause = intensity_.first_pause;
  for (const auto& [time, who] : recent_) {
    if (who == child) pause = std::min(2 * pause, intensity_.longest_pause);
  }
  recent_.emplace_back(now, child);
  return pause;
}

void RestartPolicy::shut_down() {
  ending_ = true;
  for (Child& child : children_) {
    if (child.state == State::kRunning) child.state = State::kDoomed;
    if (child.state == State::kPausing) child.state = State::kGone;
  }
}

std::optional<RestartPolicy::Step> RestartPolicy::next(Time now) {
  if (any_is(State::kStopping)) return std::nullopt;
  for (size_t i = children_.size(); i-- > 0;) {
    if (children_[i].state != State::kDoomed) continue;
    children_[i].state = State::kStopping;
    return Step{Step::kStop, i};
  }
  for (size_t i = 0; i < children_.size(); ++i) {
    if (children_[i].state != State::kPausing || children_[i].start_at > now) continue;
    children_[i].state = State::kRunning;
    return Step{Step::kStart, i};
  }
  return std::nullopt;
}

std::optional<Time> RestartPolicy::wake_time() const {
  std::optional<Time> first;
  if (any_is(State::kStopping)) return first;
  for (const Child& child : children_) {
    if (child.state != State::kPausing) continue;
    first = std::min(first.value_or(child.start_at), child.start_at);
  }
  return first;
}

bool RestartPolicy::is_over() const {
  return ending_ && !any_is(State::kDoomed) && !any_is(State::kStopping);
}

bool RestartPolicy::any_is(State state) const {
  return std::ranges::count(children_, state, &Child::state) > 0;
}

}  // namespace troupe
