#include "runtime/data/format.hpp"

#include <array>

#include "runtime/named_table.hpp"

namespace troupe {

extern const Format kCriteo, kFastText, kLibsvm, kMultiSlot;

namespace {

/// In the order in which they are guessed.
constexpr std::array kFormats{&kFastText, &kCriteo, &kLibsvm, &kMultiSlot};

}  // namespace

Parser::Parser(const pb::Input& input) {
  schema_.classes.assign(input.classes().begin(), input.classes().end());
}

const Format& find_format(std::string_view name) { return find_by_name(kFormats, name, "format"); }

std::string format_names() { return names_in(kFormats); }

const Format* guess_format(std::string_view line) {
  for (const Format* format : kFormats) {
    if (format->resembles(line)) return format;
  }
  return nullptr;
}

std::unique_ptr<Parser> make_parser(const pb::Input& input, Labels labels) {
  return find_format(input.format()).make_parser(input, labels);
}

Schema schema_of(const pb::Input& input) { return make_parser(input, Labels::kRequired)->schema(); }

std::vector<bool> choose_slots(const pb::Input& input, const std::vector<std::string>& slots) {
  std::vector<bool> chosen(slots.size(), input.use_slots().empty());
  for (const std::string& pattern : input.use_slots()) {
    bool found = false;
    for (size_t i = 0; i < slots.size(); ++i) {
      if (slot_matches(pattern, slots[i])) chosen[i] = found = true;
    }
    if (!found) {
      throw Error("--use-slots: there is no slot {}\n  the slots are {}", quote(pattern),
                  list_names(slots));
    }
  }
  return chosen;
}

}  // namespace troupe
