#pragma once

#include <span>
#include <string>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/data/records/record.hpp"

namespace troupe {

/// A slot of a feed description, and what the job does with it.
struct FeedSlot {
  enum class Use { kUnused, kIds, kFloats, kLabel };
  std::string name;
  Use use;
  /// The width of a float slot. It is 0 if the feed description gives the slot no shape.
  size_t width;
};

/// Returns every slot that the feed description declares, in order. Throws if the description,
/// --label or --use-slots is invalid.
std::vector<FeedSlot> feed_slots(const pb::Input& input);

/// Whether a float slot of this `width` may have `count` values. A slot may always be empty, and a
/// width of 0 is still unknown.
inline bool fits_floats(size_t width, size_t count) {
  return count == width || count == 0 || width == 0;
}
[[noreturn]] void fail_on_floats(const std::string& slot, size_t width, size_t count);

/// Notes in `record` that a float slot has `count` values, and fills the slot with zeros if it has
/// none. Throws if `count` does not fit the slot's width.
inline void begin_floats(const std::string& slot, size_t width, size_t count, Record& record) {
  if (!fits_floats(width, count)) fail_on_floats(slot, width, count);
  record.float_counts.push_back(static_cast<uint32_t>(count));
  if (count == 0) record.floats.resize(record.floats.size() + width);
}

/// Gives each used float slot that has no shape in the feed description its width from `widths`,
/// which has one entry for each used float slot.
void set_float_widths(pb::Input& input, std::span<const uint32_t> widths);

}  // namespace troupe
