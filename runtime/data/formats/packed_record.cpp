#include "runtime/data/formats/packed_record.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <cfloat>
#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/data/formats/columns.hpp"

namespace troupe {
namespace {

constexpr std::string_view kPackedMagic{"\0T", 2};
constexpr size_t kPackedHeadBytes = 12;
enum PackedPart : uint8_t {
  kDescription = 1,
  kWeights = 2,
  kImportance = 4,
  kNumbers = 8,
  kGroup = 16
};

/// Returns the short hash of a description, which every packed record carries.
uint32_t mark_of(std::string_view description) {
  return static_cast<uint32_t>(stable_hash(description));
}

template <class Number>
void append_numbers(std::string& bytes, const std::vector<Number>& numbers) {
  bytes.append(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number));
}

template <class Number>
void take_numbers(ByteCursor& rest, size_t count, std::vector<Number>& numbers) {
  const std::string_view bytes = rest.take(count * sizeof(Number));
  numbers.resize(count);
  bytes.copy(reinterpret_cast<char*>(numbers.data()), bytes.size());
}

bool are_finite(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

/// Returns, as text, the settings that need format version 3.
std::string roles_and_crosses_of(const pb::Input& input) {
  std::string text;
  if (input.has_history())
    text += fmt::format(", --item {} --history {}", quote(input.item()), quote(input.history()));
  if (input.builds_history()) text += ", with histories from events";
  if (input.has_group()) text += ", --group " + quote(input.group());
  for (const std::string& label : input.labels()) text += ", --labels " + quote(label);
  for (const std::string& cross : input.cross()) text += ", --cross " + quote(cross);
  return text;
}

/// Returns, as text, the settings on which a job and converted records must agree, whichever slots
/// the job uses.
std::string settings_of(const pb::Input& input) {
  return fmt::format(
      "{}, label {}, weight {}, padding id {}, list separator {}, ignoring {}{}{}{}{}{}{}",
      syntax_of(input), quote(input.label()), quote(input.weight()),
      input.has_padding_id() ? std::to_string(input.padding_id()) : "none",
      quote(input.list_separator()), list_names({input.ignore().begin(), input.ignore().end()}),
      input.ignore_by_initial() ? " by first letter" : "",
      input.has_label_prefix() ? ", --label-prefix " + quote(input.label_prefix()) : "",
      input.lowercase() ? ", --lowercase" : "",
      input.split_punctuation() ? ", --split-punctuation" : "",
      input.ngrams() > 1 ? fmt::format(", --ngrams {}", input.ngrams()) : "",
      roles_and_crosses_of(input));
}

}  // namespace

uint8_t packed_version_for(const pb::Input& input) {
  if (!roles_and_crosses_of(input).empty()) return 3;
  const auto is_text = [](const pb::Column& column) { return column.kind() == pb::Column::TEXT; };
  return schema_of(input).has_numbers || input.more_missing_words() ||
                 std::ranges::any_of(input.columns(), is_text)
             ? 2
             : 1;
}

bool is_packed(std::string_view bytes) {
  return bytes.size() >= kPackedHeadBytes && bytes.starts_with(kPackedMagic);
}

uint32_t text_bytes_of(std::string_view packed) { return load_number<uint32_t>(packed.substr(8)); }

std::string_view description_in(std::string_view packed) {
  if (packed[2] < 1 || packed[2] > kPackedVersion) {
    throw Error(
        "its records have format version {}, and this troupe reads up to {}\n  upgrade troupe",
        int{packed[2]}, kPackedVersion);
  }
  return (packed[3] & kDescription) != 0 ? ByteCursor(packed.substr(kPackedHeadBytes)).sized() : "";
}

std::string describe_records(pb::Input input) {
  input.clear_pipe();
  input.clear_pipe_timeout_seconds();
  input.clear_storage();
  input.clear_classes();
  input.clear_keep();
  input.clear_learn_scales();
  input.clear_numbers();
  input.clear_values();
  input.clear_value_divisor();
  input.clear_objective();
  input.clear_positive_label();
  input.clear_target();
  input.clear_label_scales();
  if (input.label_kind() == pb::Input::NUMBER) input.clear_label_kind();
  return input.SerializeAsString();
}

pb::Input described_input(std::string_view description) {
  pb::Input input;
  // Every command is removed from the description, because reading a data file must never run code
  // that came with it.
  if (input.ParsePartialFromString(std::string(description)) && input.IsInitialized() &&
      input.has_format() && !input.has_feed_file() &&
      input.ParseFromString(describe_records(input))) {
    input.mutable_feed()->clear_pipe_command();
    if (!input.feed().has_multi_slot_desc()) input.clear_feed();
    return input;
  }
  throw Error("the settings that troupe convert stores with its records are missing or damaged");
}

RecordPacker::RecordPacker(const pb::Input& input)
    : description_(describe_records(input)),
      mark_(mark_of(description_)),
      version_(packed_version_for(input)) {}

void RecordPacker::pack(const Record& record, uint32_t text_bytes, bool described,
                        std::string& bytes) const {
  bytes += kPackedMagic;
  append_number(bytes, version_);
  append_number(bytes, static_cast<uint8_t>((described ? kDescription : 0) |
                                            (record.weights.empty() ? 0 : kWeights) |
                                            (record.importance == 1 ? 0 : kImportance) |
                                            (record.numbers.empty() ? 0 : kNumbers) |
                                            (record.group == 0 ? 0 : kGroup)));
  append_number(bytes, mark_);
  append_number(bytes, text_bytes);
  if (described) append_sized(bytes, description_);
  append_numbers(bytes, record.ends);
  append_numbers(bytes, record.ids);
  append_numbers(bytes, record.weights);
  record.numbers.empty() ? append_numbers(bytes, record.floats)
                         : append_numbers(bytes, record.numbers);
  if (record.importance != 1) append_number(bytes, record.importance);
  if (record.group != 0) append_number(bytes, record.group);
  bytes += record.label;
}

RecordUnpacker::RecordUnpacker(const pb::Input& input, std::string_view description)
    : mark_(mark_of(description)) {
  const auto refuse = [](const std::string& what) {
    return Error(
        "it was converted {}\n  convert the data again with those settings, or for a new model "
        "pass --format recordio alone",
        what);
  };
  pb::Input stored = described_input(description);
  // Records that were converted without weights can still be scored.
  lacks_weights_ = input.has_weight() && !stored.has_weight();
  if (lacks_weights_) stored.set_weight(input.weight());
  if (!input.has_group()) stored.clear_group();
  if (settings_of(stored) != settings_of(input)) {
    throw refuse(
        fmt::format("from {}; this job reads {}", settings_of(stored), settings_of(input)));
  }
  const Schema theirs = schema_of(stored);
  const Schema ours = schema_of(input);
  std::map<std::string_view, size_t> id_places;
  for (size_t i = 0; i < theirs.id_slots.size(); ++i) id_places.emplace(theirs.id_slots[i], i);
  for (const std::string& name : ours.id_slots) {
    const auto slot = id_places.find(name);
    if (slot == id_places.end()) throw refuse("without the id slot " + quote(name));
    id_slots_.push_back(slot->second);
  }
  std::map<std::string_view, Floats> float_places;
  for (size_t first = 0; const FloatSlot& slot : theirs.float_slots) {
    float_places.emplace(slot.name, Floats{first, static_cast<uint32_t>(slot.width)});
    first += slot.width;
  }
  for (const FloatSlot& wanted : ours.float_slots) {
    const auto slot = float_places.find(wanted.name);
    if (slot == float_places.end() || (wanted.width != 0 && wanted.width != slot->second.count)) {
      throw refuse(fmt::format("without a float slot {} of the width that this job uses",
                               quote(wanted.name)));
    }
    float_slots_.push_back(slot->second);
  }
  stored_id_slots_ = theirs.id_slots.size();
  stored_floats_ = theirs.floats_per_record();
  takes_all_ = ours.id_slots == theirs.id_slots &&
               std::ranges::equal(ours.float_slots, theirs.float_slots,
                                  [](const FloatSlot& a, const FloatSlot& b) {
                                    return a.name == b.name && a.width == b.width;
                                  });
  may_have_numbers_ = theirs.has_numbers;
}

void RecordUnpacker::unpack_all(std::string_view bytes, Record& record) const {
  ByteCursor rest(bytes.substr(kPackedMagic.size()));
  const auto version = rest.number<uint8_t>();
  const auto parts = rest.number<uint8_t>();
  if (version < 1 || version > kPackedVersion || rest.number<uint32_t>() != mark_) {
    throw Error(
        "the record was converted with different settings from the first record of its file");
  }
  rest.number<uint32_t>();
  if ((parts & kDescription) != 0) rest.sized();
  take_numbers(rest, stored_id_slots_, record.ends);
  take_numbers(rest, record.ends.empty() ? 0 : record.ends.back(), record.ids);
  if ((parts & kWeights) != 0) take_numbers(rest, record.ids.size(), record.weights);
  (parts & kNumbers) != 0 && may_have_numbers_ ? take_numbers(rest, stored_floats_, record.numbers)
                                               : take_numbers(rest, stored_floats_, record.floats);
  if ((parts & kImportance) != 0) record.importance = rest.number<float>();
  if ((parts & kGroup) != 0) record.group = rest.number<uint64_t>();
  record.label = rest.rest();
  if (!std::ranges::is_sorted(record.ends) || !are_finite(record.weights) ||
      !are_finite(record.floats) ||
      std::ranges::any_of(record.numbers, [](double x) { return std::abs(x) > FLT_MAX; }) ||
      !std::isfinite(record.importance) || record.importance < 0) {
    throw Error("the record is damaged");
  }
}

void RecordUnpacker::unpack(std::string_view bytes, Record& record) {
  record.lacks_weight = lacks_weights_;
  if (takes_all_) return unpack_all(bytes, record);
  all_.clear();
  unpack_all(bytes, all_);
  for (const size_t slot : id_slots_) {
    for (uint32_t i = slot == 0 ? 0 : all_.ends[slot - 1]; i < all_.ends[slot]; ++i) {
      record.ids.push_back(all_.ids[i]);
      if (!all_.weights.empty()) record.weights.push_back(all_.weights[i]);
    }
    record.end_slot();
  }
  for (const auto& [first, count] : float_slots_) {
    if (all_.numbers.empty()) {
      std::copy_n(all_.floats.data() + first, count, std::back_inserter(record.floats));
    } else {
      record.numbers.push_back(all_.numbers[first]);
    }
    record.float_counts.push_back(count);
  }
  record.importance = all_.importance;
  record.group = all_.group;
  record.label = all_.label;
}

}  // namespace troupe
