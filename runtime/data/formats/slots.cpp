// This file parses PaddleRec's format. A row is a list of slot:value words, in any order. The slots
// come from a feed description, or are guessed from a sample.

#include <absl/container/flat_hash_map.h>

#include <map>

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/format_hint.hpp"
#include "runtime/data/formats/paddle_feed.hpp"

namespace troupe {
namespace {

constexpr size_t kMaxGuessedSlots = 4096;

/// Whether every word is slot:value, and most of the values are numbers.
bool resembles_slots(std::string_view line) {
  Tokens words;
  words.split_words(line);
  size_t numbers = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const size_t colon = word.rfind(':');
    if (colon == std::string_view::npos || word.find_first_of(",;") < colon) return false;
    if (parse_number<double>(word.substr(colon + 1))) ++numbers;
  }
  return 2 * numbers > words.size();
}

/// Parses a negative id, such as a hash from Java or Spark, as the id that has the same 64 bits.
std::optional<uint64_t> parse_negative_id(std::string_view text) {
  int64_t id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return static_cast<uint64_t>(id);
}

[[noreturn]] void fail_on_slot_value(std::string_view name, std::string_view value,
                                     std::string_view what) {
  throw Error("slot {}: {} {}{}", quote(name), quote(value), what,
              value.empty() || parse_number<double>(value)
                  ? ""
                  : fmt::format("; if the slot is not a feature, pass --ignore {}", name));
}

/// Adds a column to `input` for each slot in `rows`. A slot whose values have fractions holds
/// floats. Slots whose names are numbers are sorted numerically.
void guess_slots(pb::Input& input, const Window& rows) {
  std::map<std::pair<std::optional<uint64_t>, std::string>, std::pair<size_t, size_t>> found;
  Tokens words;
  for (const Line& line : rows.lines) {
    words.split_words(line.text);
    for (size_t i = 0; i < words.size(); ++i) {
      const size_t colon = words[i].rfind(':');
      if (colon == std::string_view::npos) continue;
      const std::string name(words[i].substr(0, colon));
      if (parse_id(name) > UINT32_MAX || found.size() > kMaxGuessedSlots) {
        throw Error(R"({}: its words look like id:slot, and not slot:id{}  pass --pipe "sed -E )"
                    R"('s/([0-9]+):([0-9]+)/\2:\1/g'")",
                    rows.path, '\n');
      }
      const std::string_view value = words[i].substr(colon + 1);
      auto& [ids, floats] = found[{parse_id(name), name}];
      ++(value.find_first_of(".eE") < value.size() ? floats : ids);
    }
  }
  for (const auto& [slot, counts] : found) {
    pb::Column& column = *input.add_columns();
    column.set_name(slot.second);
    // One fraction among thousands of ids is a mistake, which parsing should report.
    const bool floats = counts.second * 1000 > counts.first;
    column.set_kind(floats ? pb::Column::NUMERIC : pb::Column::CATEGORICAL);
  }
}

void describe_slots(pb::Input& input, const Sample& sample) {
  if (input.has_feed()) {
    if (input.categorical().empty() && input.numeric().empty()) return;
    throw UsageError("--categorical and --numeric cannot change the slots of a feed or a model");
  }
  const Window rows = sample();
  refuse_other_format(rows, "slots");
  guess_slots(input, rows);
  const Patterns ignored = input.ignore();
  apply_column_flags(input, true);
  *input.mutable_ignore() = ignored;
  for (const pb::Column& column : input.columns()) {
    pb::Slot& slot = *input.mutable_feed()->mutable_multi_slot_desc()->add_slots();
    slot.set_name(column.name());
    slot.set_type(column.kind() == pb::Column::NUMERIC ? "float" : "uint64");
    slot.set_is_used(column.kind() != pb::Column::IGNORED);
  }
  if (!input.has_feed())
    throw Error("{}: its first rows have no word of the form slot:value", rows.path);
  log_columns(input);
  input.clear_columns();
}

class SlotsParser final : public Parser {
 public:
  SlotsParser(const pb::Input& input, Labels labels)
      : Parser(input), labels_(labels), ignored_(input.ignore()), kept_(input.keep()) {
    if (input.has_padding_id()) padding_id_ = input.padding_id();
    // Until the slots are known, the parser is used only to read a sample.
    if (!input.has_feed()) return;
    for (const FeedSlot& slot : feed_slots(input)) {
      const bool floats = slot.use == FeedSlot::Use::kFloats;
      places_[slot.name] = {slot.use,
                            floats ? schema_.float_slots.size() : schema_.id_slots.size()};
      if (floats) schema_.float_slots.push_back({slot.name, slot.width});
      if (slot.use == FeedSlot::Use::kIds) schema_.id_slots.push_back(slot.name);
    }
    for (const std::string& name : kept_) {
      if (!places_.contains(name)) throw UsageError("--keep: there is no slot {}", quote(name));
    }
    ids_.resize(schema_.id_slots.size());
    floats_.resize(schema_.float_slots.size());
  }

  void parse(std::string_view line, Record& record) override {
    words_.split_words(line);
    for (const std::string& name : kept_) record.keep(first_value(name + ':'));
    ids_.clear();
    for (auto& values : floats_) values.clear();
    for (size_t i = 0; i < words_.size(); ++i) add_word(words_[i], record);
    ids_.fill(record, false);
    for (size_t i = 0; i < floats_.size(); ++i) {
      const FloatSlot& slot = schema_.float_slots[i];
      begin_floats(slot.name, slot.width, floats_[i].size(), record);
      record.floats.insert(record.floats.end(), floats_[i].begin(), floats_[i].end());
    }
  }

 private:
  struct Place {
    FeedSlot::Use use;
    size_t index;
  };

  /// Returns the rest of the row's first word that starts with `prefix`, or "" if there is none.
  std::string_view first_value(const std::string& prefix) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      if (words_[i].starts_with(prefix)) return words_[i].substr(prefix.size());
    }
    return {};
  }

  void add_word(std::string_view word, Record& record) {
    const size_t colon = word.rfind(':');
    if (colon == std::string_view::npos) throw Error("{} is not slot:value", quote(word));
    const std::string_view name = word.substr(0, colon);
    const std::string_view value = word.substr(colon + 1);
    const auto place = places_.find(absl::string_view(name.data(), name.size()));
    if (place == places_.end()) {
      if (any_matches(ignored_, std::string(name))) return;
      throw Error(
          "slot {} is not in the feed or the first training rows; name it in --categorical, "
          "--numeric or --ignore",
          quote(name));
    }
    const auto [use, index] = place->second;
    if (use == FeedSlot::Use::kIds) {
      const auto id = value.starts_with('-') ? parse_negative_id(value) : parse_id(value);
      if (!id) fail_on_slot_value(name, value, "is not a whole number that fits in 64 bits");
      if (id != padding_id_) ids_.add(index, *id);
    } else if (use == FeedSlot::Use::kFloats) {
      const auto number = parse_number<float>(value);
      if (!number) fail_on_slot_value(name, value, kNotANumber);
      floats_[index].push_back(*number);
    } else if (use == FeedSlot::Use::kLabel && labels_ == Labels::kRequired) {
      if (!record.label.empty())
        throw Error("slot {} is the label, but occurs twice in the row", quote(name));
      record.label = value;
    }
  }

  Labels labels_;
  Patterns ignored_;
  Patterns kept_;
  std::optional<uint64_t> padding_id_;
  absl::flat_hash_map<std::string, Place> places_;
  SlotLists ids_;
  std::vector<std::vector<float>> floats_;
  Tokens words_;
};

}  // namespace

extern const Format kSlots{"slots",
                           false,
                           construct<SlotsParser>,
                           resembles_slots,
                           "feed label categorical numeric ignore keep padding_id",
                           describe_slots};

}  // namespace troupe
