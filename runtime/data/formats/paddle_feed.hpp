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
  /// For floats. 0 if the description has no shape that says.
  size_t width;
};

/// Every declared slot, in order. Throws if the description, --label or --use-slots is unusable.
std::vector<FeedSlot> feed_slots(const pb::Input& input);

inline bool fits_floats(size_t width, size_t count) {
  return count == width || count == 0 || width == 0;
}
[[noreturn]] void fail_on_floats(const std::string& slot, size_t width, size_t count);

/// Notes that a float slot has `count` values, and adds zeros if it has none. Throws if they are
/// not its width.
inline void begin_floats(const std::string& slot, size_t width, size_t count, Record& record) {
  if (!fits_floats(width, count)) fail_on_floats(slot, width, count);
  record.float_counts.push_back(static_cast<uint32_t>(count));
  if (count == 0) record.floats.resize(record.floats.size() + width);
}

/// Writes the widths of the used float slots into the description, where it lacks them.
void set_float_widths(pb::Input& input, std::span<const uint32_t> widths);

}  // namespace troupe
