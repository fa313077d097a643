#include "runtime/data/formats/paddle_feed.hpp"

#include <algorithm>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/columns.hpp"

namespace troupe {
namespace {

constexpr size_t kMaxFloats = size_t{1} << 20;

/// Returns the number of floats that a slot's shape gives a record, or 0 if it gives none. A -1 in
/// the shape stands for the batch size, and is ignored.
size_t width_from_shape(const pb::Slot& slot) {
  size_t width = 0;
  for (const int32_t size : slot.shape()) {
    if (size > 0) width = std::max<size_t>(width, 1) * static_cast<size_t>(size);
    if (width > kMaxFloats) {
      throw Error("slot {} has more than {} floats", quote(slot.name()), kMaxFloats);
    }
  }
  return width;
}

std::vector<std::string> checked_names(const pb::DataFeedDesc& feed) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const pb::Slot& slot : feed.multi_slot_desc().slots()) {
    if (slot.type() != "uint64" && slot.type() != "float") {
      throw Error(R"(the feed's slot {} has type {}; it must be "uint64" or "float")",
                  quote(slot.name()), quote(slot.type()));
    }
    if (!seen.insert(slot.name()).second) {
      throw Error("the feed has two slots named {}", quote(slot.name()));
    }
    names.push_back(slot.name());
  }
  if (names.empty()) throw Error("the feed description declares no slots");
  return names;
}

std::string label_slot(const pb::Input& input, const std::vector<std::string>& names) {
  const auto wanted =
      input.has_label() ? std::vector{input.label()} : std::vector<std::string>{"label", "click"};
  const auto found = std::find_first_of(wanted.begin(), wanted.end(), names.begin(), names.end());
  if (found != wanted.end()) return *found;
  if (input.label_kind() == pb::Input::NONE && input.label().empty()) return "";
  throw Error("there is no slot {} to take the label from\n  pass --label SLOT; the slots are {}",
              input.has_label() ? quote(input.label()) : R"("label" or "click")",
              list_names(names));
}

}  // namespace

std::vector<FeedSlot> feed_slots(const pb::Input& input) {
  using Use = FeedSlot::Use;
  if (!input.has_feed()) {
    throw UsageError("multislot files need a description of their slots\n  pass --feed FILE");
  }
  const std::vector<std::string> names = checked_names(input.feed());
  const std::vector<bool> chosen = choose_slots(input, names);
  const std::string label = label_slot(input, names);

  std::vector<FeedSlot> slots;
  bool any_feature = false;
  for (const pb::Slot& slot : input.feed().multi_slot_desc().slots()) {
    const bool used = (input.use_slots().empty() ? slot.is_used() : chosen[slots.size()]) &&
                      !any_matches(input.ignore(), slot.name());
    if (slot.name() == label || !used) {
      slots.push_back({slot.name(), slot.name() == label ? Use::kLabel : Use::kUnused, 0});
      continue;
    }
    any_feature = true;
    const bool floats = slot.type() == "float";
    slots.push_back(
        {slot.name(), floats ? Use::kFloats : Use::kIds, floats ? width_from_shape(slot) : 0});
  }
  if (!any_feature) {
    throw Error(
        "no slot is used, apart from the label\n  pass --use-slots with names or patterns ('*' is "
        "all), or set is_used in the feed; it has {}",
        list_names(names));
  }
  return slots;
}

void fail_on_floats(const std::string& slot, size_t width, size_t count) {
  throw Error("slot {} has {} floats here, but its shape or the first row gives it {}", quote(slot),
              count, width);
}

void set_float_widths(pb::Input& input, std::span<const uint32_t> widths) {
  auto* described = input.mutable_feed()->mutable_multi_slot_desc()->mutable_slots();
  int index = 0;
  size_t floats = 0;
  for (const FeedSlot& slot : feed_slots(input)) {
    pb::Slot& description = described->at(index++);
    if (slot.use != FeedSlot::Use::kFloats) continue;
    // A slot that was empty in every row gets the width 1, and so holds a single zero.
    const uint32_t width = std::max(floats < widths.size() ? widths[floats] : 0, 1U);
    if (slot.width == 0) description.add_shape(static_cast<int32_t>(width));
    ++floats;
  }
}

}  // namespace troupe
