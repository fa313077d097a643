#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runtime/data/records/number_scale.hpp"

namespace troupe {

struct FloatSlot {
  std::string name;
  /// The number of floats in the slot. It is 0 if unknown, until a scan has found it.
  size_t width;
  /// How the slot's floats were standardised, if it holds a table's number.
  std::optional<NumberScale> scale = {};
  bool operator==(const FloatSlot&) const = default;
};

/// One of the labels of a model that has several.
struct LabelColumn {
  std::string name;
  /// The centre and spread of a label that is a number. Without them it is yes or no.
  std::optional<NumberScale> scale = {};
  bool operator==(const LabelColumn&) const = default;
};

/// The slots of a record, in the order in which records and batches hold them.
struct Schema {
  std::vector<std::string> id_slots;
  std::vector<FloatSlot> float_slots;
  /// The labels of a classifier's classes. It is empty if the label is just yes or no.
  std::vector<std::string> classes;
  /// Whether the parser gives the float slots as a record's `numbers`, instead of its `floats`.
  bool has_numbers = false;
  /// The centre and spread by which a regression's labels are standardised, if they are.
  std::optional<NumberScale> target = {};
  /// The columns of --labels, in the order of a batch's `label_values`.
  std::vector<LabelColumn> labels = {};
  /// The positions among the id slots of the item and of the history, whose oldest item is first.
  std::optional<size_t> item_slot = {};
  std::optional<size_t> history_slot = {};
  /// The names of the id slots and float slots that come from --item-features.
  std::vector<std::string> item_features = {};

  size_t floats_per_record() const;
  /// Returns the scale of the float at this position in a record, or null if it has none.
  const NumberScale* scale_of(size_t column) const;
  bool operator==(const Schema&) const = default;
};

/// Whether `pattern` is the slot's name, or matches it as a shell pattern would.
bool slot_matches(const std::string& pattern, const std::string& slot);

/// Whether a layer's `input` stands for a kind of slot, such as "@ids", of which there may be none.
bool may_name_no_slot(std::string_view input);
/// Returns the indices of the id slots that a layer's `input` refers to.
std::vector<size_t> id_slots_named(const Schema& schema, const std::string& input);
/// Whether a layer's `input` refers to the float slot of this name.
bool names_float_slot(const Schema& schema, const std::string& input, const std::string& slot);
/// Returns the positions in a record's floats of the float slots that a layer's `input` refers to.
std::vector<size_t> columns_named(const Schema& schema, const std::string& input);

/// Quotes and joins names for a message. Any after the first `shown` are only counted.
std::string list_names(const std::vector<std::string>& names, size_t shown = 6);

}  // namespace troupe
