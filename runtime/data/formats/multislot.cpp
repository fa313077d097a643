// Paddle's MultiSlot: for every slot that the feed description declares, a count and that many
// values.

#include "runtime/data/feed.hpp"
#include "runtime/data/format.hpp"
#include "runtime/data/numbers.hpp"
#include "runtime/error.hpp"

namespace troupe {
namespace {

bool resembles_multislot(std::string_view line) {
  return line.find_first_not_of("0123456789.-+eE \t\r") == std::string_view::npos;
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
    words_.split_words(line);
    line_ = line;
    next_ = 0;
    for (const FeedSlot& slot : slots_) {
      const bool label_left_off = labels_ == Labels::kIgnored && next_ == words_.size() &&
                                  slot.use == FeedSlot::Use::kLabel;
      if (label_left_off) continue;
      const size_t count = read_count(slot);
      switch (slot.use) {
        case FeedSlot::Use::kIds:
          read_ids(slot, count, record);
          break;
        case FeedSlot::Use::kFloats:
          read_floats(slot, count, record);
          break;
        case FeedSlot::Use::kLabel:
          read_label(slot, count, record);
          break;
        case FeedSlot::Use::kUnused:
          break;
      }
      next_ += count;
    }
    if (next_ < words_.size()) {
      throw Error("values are left over after the last slot, {}: {} of them, starting with {}",
                  quote(slots_.back().name), words_.size() - next_, quote(words_[next_]));
    }
  }

 private:
  /// Nearly every count is one digit.
  size_t read_count(const FeedSlot& slot) {
    if (next_ < words_.size() && words_[next_].size() == 1) {
      const auto digit = static_cast<size_t>(words_[next_][0] - '0');
      if (digit < std::min<size_t>(10, words_.size() - next_)) {
        ++next_;
        return digit;
      }
    }
    return read_any_count(slot);
  }

  [[gnu::noinline]] size_t read_any_count(const FeedSlot& slot) {
    if (next_ == words_.size()) throw Error("the line ends before slot {}", quote(slot.name));
    const auto count = parse_id_in(words_[next_], line_);
    if (!count) {
      throw Error("slot {} must start with a count of its values, not {}", quote(slot.name),
                  quote(words_[next_]));
    }
    if (*count > words_.size() - ++next_) {
      throw Error("slot {} announces {} values, but the line ends after {}", quote(slot.name),
                  *count, words_.size() - next_);
    }
    return *count;
  }

  void read_ids(const FeedSlot& slot, size_t count, Record& record) const {
    for (size_t i = next_; i < next_ + count; ++i) {
      const auto id = parse_id_in(words_[i], line_);
      if (!id) throw Error("slot {}: the id {} {}", quote(slot.name), quote(words_[i]), kNotAnId);
      if (id != padding_id_) record.ids.push_back(*id);
    }
    record.end_slot();
  }

  void read_floats(const FeedSlot& slot, size_t count, Record& record) const {
    begin_floats(slot.name, slot.width, count, record);
    for (size_t i = next_; i < next_ + count; ++i)
      record.floats.push_back(float_of(slot.name, words_[i]));
  }

  void read_label(const FeedSlot& slot, size_t count, Record& record) const {
    if (count == 1) {
      record.label = words_[next_];
    } else if (count > 1 || labels_ == Labels::kRequired) {
      throw Error("slot {} is the label and takes one value, but announces {}{}", quote(slot.name),
                  count,
                  &slot == slots_.data()
                      ? ""
                      : fmt::format("; is the count of slot {} right?", quote((&slot - 1)->name)));
    }
  }

  std::vector<FeedSlot> slots_;
  Labels labels_;
  std::optional<uint64_t> padding_id_;
  std::string_view line_;
  Tokens words_;
  size_t next_ = 0;
};

}  // namespace

extern const Format kMultiSlot{"multislot", false, construct<MultiSlotParser>, resembles_multislot,
                               "feed label"};

}  // namespace troupe
