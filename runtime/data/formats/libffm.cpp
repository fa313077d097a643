// This file parses libffm's format. A row has a label and then field:index:value triples. Each
// field is a slot.

#include <absl/container/flat_hash_map.h>

#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/format_hint.hpp"

namespace troupe {
namespace {

constexpr size_t kMaxFields = 4096;

struct FieldFeature {
  uint64_t field;
  uint64_t id;
  std::string_view value;
};

std::optional<FieldFeature> split_field_feature(std::string_view word) {
  const size_t first = word.find(':');
  const size_t last = word.rfind(':');
  const auto field = parse_id(word.substr(0, first));
  const auto id = first < last ? parse_id(word.substr(first + 1, last - first - 1)) : std::nullopt;
  if (!field || !id) return std::nullopt;
  return FieldFeature{*field, *id, word.substr(last + 1)};
}

bool resembles_libffm(std::string_view line) {
  Tokens words;
  words.split_words(line);
  const size_t first = words.size() > 0 && parse_number<double>(words[0]) ? 1 : 0;
  for (size_t i = first; i < words.size(); ++i) {
    const auto feature = split_field_feature(words[i]);
    if (!feature || !parse_number<float>(feature->value)) return false;
  }
  return words.size() > first;
}

void describe_libffm(pb::Input& input, const Sample& sample) {
  if (input.columns().empty()) {
    const Window rows = sample();
    refuse_other_format(rows, "libffm");
    std::set<uint64_t> fields;
    Tokens words;
    for (const Line& line : rows.lines) {
      words.split_words(line.text);
      for (size_t i = 0; i < words.size(); ++i) {
        const size_t colon = words[i].find(':');
        const auto field =
            colon < words[i].size() ? parse_id(words[i].substr(0, colon)) : std::nullopt;
        if (field) fields.insert(*field);
      }
    }
    if (fields.empty() || fields.size() > kMaxFields) {
      throw Error("{}: a libffm file must have from 1 to {} fields, but this one has {}", rows.path,
                  kMaxFields, fields.size());
    }
    for (const uint64_t field : fields) input.add_columns()->set_name(std::to_string(field));
  }
  apply_column_flags(input, true);
}

class LibffmParser final : public Parser {
 public:
  LibffmParser(const pb::Input& input, Labels labels) : Parser(input), labels_(labels) {
    if (input.has_padding_id()) padding_id_ = input.padding_id();
    // Until the fields are known, the parser is used only to read a sample.
    if (input.columns().empty()) return;
    const std::vector<bool> chosen = choose_slots(input, column_names(input));
    for (size_t i = 0; const pb::Column& column : input.columns()) {
      const auto field = parse_id(column.name());
      if (!field) throw UsageError("the field {} {}", quote(column.name()), kNotAnId);
      const bool used = chosen[i++] && column.kind() != pb::Column::IGNORED;
      slots_[*field] = used ? schema_.id_slots.size() : kUnused;
      if (used) schema_.id_slots.push_back(column.name());
    }
    lists_.resize(schema_.id_slots.size());
  }

  [[gnu::flatten]] void parse(std::string_view line, Record& record) override {
    words_.split_words(line);
    lists_.clear();
    for (size_t i = 0; i < words_.size(); ++i) {
      if (i == 0 && words_[0].find(':') == std::string_view::npos) {
        record.label = words_[0];
      } else {
        add_feature(words_[i]);
      }
    }
    lists_.fill(record, true);
  }

 private:
  static constexpr size_t kUnused = SIZE_MAX;

  void add_feature(std::string_view word) {
    const auto feature = split_field_feature(word);
    if (!feature) throw Error("{} is not field:index:value", quote(word));
    const auto& [field, id, text] = *feature;
    const auto value = parse_number<float>(text);
    if (!value) throw Error("the value of {} {}", quote(word), kNotANumber);
    const auto slot = slots_.find(field);
    if (slot == slots_.end()) {
      if (labels_ == Labels::kIgnored) return;
      throw Error(
          "field {0} was not in the first training rows; pass --categorical {0} or --ignore {0}",
          field);
    }
    if (slot->second != kUnused && id != padding_id_) lists_.add(slot->second, id, *value);
  }

  Labels labels_;
  std::optional<uint64_t> padding_id_;
  absl::flat_hash_map<uint64_t, size_t> slots_;
  SlotLists lists_;
  Tokens words_;
};

}  // namespace

extern const Format kLibffm{.name = "libffm",
                            .make_parser = construct<LibffmParser>,
                            .resembles = resembles_libffm,
                            .options = "columns categorical ignore padding_id",
                            .describe = describe_libffm,
                            .extensions = ".ffm .libffm",
                            .is_sampled = true};

}  // namespace troupe
