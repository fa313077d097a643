// This file parses Paddle's MultiSlot format. For every slot that the feed description declares, a
// row has a count and then that many values.

#include "runtime/base/error.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/formats/number_cursor.hpp"
#include "runtime/data/formats/paddle_feed.hpp"

namespace troupe {
namespace {

/// Whether the line is a list of counts, each followed by that many numbers.
bool resembles_multislot(std::string_view line) {
  Tokens words;
  words.split_words(line);
  uint64_t left = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    if (left == 0 ? !parse_id(words[i]) : !parse_number<double>(words[i])) return false;
    left = left == 0 ? parse_id(words[i]).value_or(0) : left - 1;
  }
  return left == 0 && words.size() > 1;
}

class MultiSlotParser final : public Parser {
 public:
  MultiSlotParser(const pb::Input& input, Labels labels)
      : Parser(input), slots_(feed_slots(input)), labels_(labels) {
    if (input.has_padding_id()) padding_id_ = input.padding_id();
    for (const FeedSlot& slot : slots_) {
      if (slot.use == FeedSlot::Use::kIds) schema_.id_slots.push_back(slot.name);
      if (slot.use == FeedSlot::Use::kFloats)
        schema_.float_slots.push_back({slot.name, slot.width});
    }
  }

  [[gnu::flatten]] void parse(std::string_view line, Record& record) override {
    NumberCursor words = padded_.read(line);
    for (const FeedSlot& slot : slots_) {
      const NumberCursor start = words;
      uint64_t count = 0;
      if (words.read_count(count) && read_values(slot, count, words, line, record)) continue;
      const bool may_lack = slot.use == FeedSlot::Use::kLabel && labels_ == Labels::kIgnored;
      if (!may_lack || !start.at_end()) fail(slot, start, words);
    }
    if (!words.at_end()) fail_at_rest(words);
  }

 private:
  /// Reads the `count` values of one slot into `record`. On an error it returns false, and leaves
  /// `words` where reading stopped.
  bool read_values(const FeedSlot& slot, uint64_t count, NumberCursor& words, std::string_view line,
                   Record& record) const {
    if (slot.use == FeedSlot::Use::kIds) {
      for (uint64_t id = 0; count > 0; --count) {
        if (!words.read_id(id)) return false;
        if (id != padding_id_) record.ids.push_back(id);
      }
      record.end_slot();
    } else if (slot.use == FeedSlot::Use::kFloats) {
      if (!fits_floats(slot.width, count)) return false;
      begin_floats(slot.name, slot.width, count, record);
      for (float value = 0; count > 0; --count) {
        if (!words.read_number(value)) return false;
        record.floats.push_back(value);
      }
    } else {
      if (slot.use == FeedSlot::Use::kLabel) {
        if (count == 0) return labels_ == Labels::kIgnored;
        if (count > 1) return false;
        record.label = padded_.original_of(words.word(), line);
      }
      for (; count > 0; --count, words.skip()) {
        if (words.at_end()) return false;
      }
    }
    return true;
  }

  /// Throws the Error for a slot that could not be read. The slot begins at `start`, and reading
  /// stopped at `stop`.
  [[noreturn, gnu::noinline]] void fail(const FeedSlot& slot, NumberCursor start,
                                        NumberCursor stop) const {
    const std::string name = quote(slot.name);
    if (start.at_end()) throw Error("the line ends before slot {}", name);
    uint64_t count = 0;
    if (!start.read_count(count)) {
      throw Error("slot {} must start with a count of its values, not {}", name,
                  quote(start.word()));
    }
    if (count > start.words_left()) {
      throw Error("slot {} announces {} values, but the line ends after {}", name, count,
                  start.words_left());
    }
    if (slot.use == FeedSlot::Use::kIds)
      throw Error("slot {}: the id {} {}", name, quote(stop.word()), kNotAnId);
    if (slot.use == FeedSlot::Use::kFloats) {
      if (!fits_floats(slot.width, count)) fail_on_floats(slot.name, slot.width, count);
      throw Error("slot {}: {} {}", name, quote(stop.word()), kNotANumber);
    }
    throw Error("slot {} is the label and takes one value, but announces {}{}", name, count,
                &slot == slots_.data()
                    ? ""
                    : fmt::format("; is the count of slot {} right?", quote((&slot - 1)->name)));
  }

  [[noreturn, gnu::noinline]] void fail_at_rest(NumberCursor rest) const {
    throw Error("values are left over after the last slot, {}: {} of them, starting with {}",
                quote(slots_.back().name), rest.words_left(), quote(rest.word()));
  }

  std::vector<FeedSlot> slots_;
  Labels labels_;
  std::optional<uint64_t> padding_id_;
  PaddedLine padded_;
};

}  // namespace

extern const Format kMultiSlot{"multislot", false, construct<MultiSlotParser>, resembles_multislot,
                               "feed label padding_id"};

}  // namespace troupe
