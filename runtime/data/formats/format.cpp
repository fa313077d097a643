#include "runtime/data/formats/format.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include "runtime/base/parse_numbers.hpp"
#include "runtime/base/registry.hpp"
#include "runtime/data/formats/crosses.hpp"
#include "runtime/data/formats/format_hint.hpp"

namespace troupe {

// Each format is defined in a file of its own, which a unity build may put before this one.
// NOLINTBEGIN(readability-redundant-declaration)
extern const Format kCriteo, kCsv, kFastText, kJsonLines, kLibffm, kLibsvm, kMultiSlot, kParquet,
    kRanking, kSlots, kText, kTriples, kVw;
// NOLINTEND(readability-redundant-declaration)

namespace {

/// Returns the table of all formats, in the order in which guess_format tries them.
OpenTable<Format>& formats() {
  static OpenTable<Format> table{&kJsonLines, &kFastText, &kCriteo,    &kVw,      &kLibffm,
                                 &kSlots,     &kLibsvm,   &kMultiSlot, &kTriples, &kRanking,
                                 &kCsv,       &kParquet,  &kText};
  return table;
}

struct NoParser final : Parser {
  NoParser(const pb::Input& input, Labels /*labels*/) : Parser(input) {}
  void parse(std::string_view /*line*/, Record& /*record*/) override {
    throw Error("it has no format");
  }
};

constexpr Format kNoFormat{"", false, construct<NoParser>, nullptr};

}  // namespace

Parser::Parser(const pb::Input& input) {
  schema_.classes.assign(input.classes().begin(), input.classes().end());
  if (input.has_target()) schema_.target.emplace(input.target());
  for (const std::string& name : input.labels()) {
    LabelColumn& label = schema_.labels.emplace_back(LabelColumn{name});
    const auto scale = std::ranges::find(input.label_scales(), name, &pb::Distribution::slot);
    if (scale != input.label_scales().end()) label.scale.emplace(*scale);
  }
}

void add_format(const Format& format) {
  if (format.make_parser == nullptr) throw UsageError("a format needs its make_parser");
  formats().add(format, "format");
}

const Format& find_format(std::string_view name) {
  return name.empty() ? kNoFormat : find_by_name(formats(), name, "format");
}

std::string format_names() { return names_in(formats()) + ", recordio"; }

const Format* guess_format(std::string_view line) {
  for (const Format* format : formats()) {
    if (is_row_of(*format, line)) return format;
  }
  return nullptr;
}

const Format* format_of_file_name(std::string_view path) {
  const std::string lower = absl::AsciiStrToLower(std::string(path));
  absl::string_view name = lower;
  for (const char* packed : {".gz", ".zst", ".zstd", ".bz2", ".xz", ".zip", ".tgz", ".tar"})
    absl::ConsumeSuffix(&name, packed);
  for (const Format* format : formats()) {
    const std::vector<std::string> endings =
        absl::StrSplit(std::string(format->extensions), ' ', absl::SkipEmpty());
    for (const std::string& ending : endings) {
      if (absl::EndsWith(name, ending)) return format;
    }
  }
  return nullptr;
}

bool is_named_label(const Format& format, std::string_view label) {
  return format.named_labels ||
         (format.may_name_classes && !label.empty() && !parse_number<double>(label));
}

bool takes_option(const Format& format, std::string_view option) {
  const std::set<std::string> taken = absl::StrSplit(std::string(format.options), ' ');
  return taken.contains(std::string(option));
}

void check_options(const pb::Input& input) {
  const Format& format = find_format(input.format());
  const std::set<std::string> general{
      "format",    "use_slots",      "pipe",         "storage", "pipe_timeout_seconds",
      "classes",   "label_kind",     "learn_scales", "values",  "value_divisor",
      "objective", "positive_label", "target",       "cross"};
  std::vector<const google::protobuf::FieldDescriptor*> given;
  pb::Input::GetReflection()->ListFields(input, &given);
  for (const auto* field : given) {
    if (general.contains(field->name()) || takes_option(format, field->name())) continue;
    throw UsageError("--{} does not apply to {} files",
                     absl::StrReplaceAll(field->name(), {{"column_names", "columns"}, {"_", "-"}}),
                     input.format());
  }
}

std::unique_ptr<Parser> make_parser(const pb::Input& input, Labels labels) {
  const Format& format = find_format(input.format());
  std::unique_ptr<Parser> parser = format.make_parser(input, labels);
  // A format that lists the option makes its crosses itself.
  if (input.cross().empty() || takes_option(format, "cross")) return parser;
  return with_crossed_slots(std::move(parser), input);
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
