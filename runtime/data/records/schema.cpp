#include "runtime/data/records/schema.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

/// Whether `input` stands for the features of the user or of the item, and `slot` is one of those.
bool names_feature(const Schema& schema, const std::string& input, const std::string& slot) {
  if (input != "@item_features" && input != "@user_features") return false;
  return (std::ranges::count(schema.item_features, slot) > 0) == (input == "@item_features");
}

}  // namespace

size_t Schema::floats_per_record() const {
  size_t total = 0;
  for (const FloatSlot& slot : float_slots) total += slot.width;
  return total;
}

const NumberScale* Schema::scale_of(size_t column) const {
  // Only a table has scales, and all of its float slots have the width 1.
  return has_numbers && float_slots[column].scale ? &*float_slots[column].scale : nullptr;
}

bool slot_matches(const std::string& pattern, const std::string& slot) {
  if (pattern == slot) return true;
  return pattern.find_first_of("*?[") != std::string::npos &&
         ::fnmatch(pattern.c_str(), slot.c_str(), 0) == 0;
}

bool may_name_no_slot(std::string_view input) {
  return input == "@ids" || input == "@floats" || input == "@user_features" ||
         input == "@item_features";
}

std::vector<size_t> id_slots_named(const Schema& schema, const std::string& input) {
  std::vector<size_t> slots;
  for (size_t slot = 0; slot < schema.id_slots.size(); ++slot) {
    const char* half = 2 * slot < schema.id_slots.size() ? "@first_half" : "@second_half";
    const bool has_role = slot == schema.item_slot ? input == "@item"
                          : slot == schema.history_slot
                              ? input == "@history"
                              : names_feature(schema, input, schema.id_slots[slot]);
    if (input == "@ids" || input == half || input == fmt::format("@{}", slot + 1) || has_role ||
        slot_matches(input, schema.id_slots[slot])) {
      slots.push_back(slot);
    }
  }
  return slots;
}

bool names_float_slot(const Schema& schema, const std::string& input, const std::string& slot) {
  return input == "@floats" || names_feature(schema, input, slot) || slot_matches(input, slot);
}

std::vector<size_t> columns_named(const Schema& schema, const std::string& input) {
  std::vector<size_t> columns;
  size_t offset = 0;
  for (const FloatSlot& slot : schema.float_slots) {
    if (names_float_slot(schema, input, slot.name)) {
      for (size_t i = 0; i < slot.width; ++i) columns.push_back(offset + i);
    }
    offset += slot.width;
  }
  return columns;
}

std::string list_names(const std::vector<std::string>& names, size_t shown) {
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), shown); ++i) {
    text += (i > 0 ? ", " : "") + quote(names[i]);
  }
  if (names.size() > shown) text += fmt::format(" and {} more", names.size() - shown);
  return names.empty() ? "none" : text;
}

}  // namespace troupe
