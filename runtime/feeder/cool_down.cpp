#include "runtime/feeder/cool_down.hpp"

namespace troupe {

void CoolDown::end() {
  ended_ = true;
  if (held_.empty()) return;
  const uint32_t batches = held_.back().first_batch() + held_.back().count;
  const Cooling cooling =
      cooling_of(held_.front().lease.stage().pass(), batches, held_.front().first_batch());
  for (Slice& slice : held_) slice.cooling = cooling;
}

bool CoolDown::is_far_enough_ahead() const {
  size_t records = 0;
  size_t bytes = 0;
  for (size_t i = 1; i < held_.size(); ++i) {
    records += held_[i].window->lines.size();
    bytes += held_[i].window->text_bytes;
  }
  // A short window is most likely the last, which the next read will show.
  const bool may_be_last = held_.back().window->lines.size() < window_records_;
  return bytes >= kBytesAhead ||
         (!may_be_last && records >= std::min(released_records_, kRecordsAhead));
}

std::optional<Slice> CoolDown::take() {
  if (held_.empty() || !(ended_ || is_far_enough_ahead())) return std::nullopt;
  Slice next = std::move(held_.front());
  held_.pop_front();
  released_records_ += next.window->lines.size();
  return next;
}

}  // namespace troupe
