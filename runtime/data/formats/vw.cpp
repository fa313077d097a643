// This file parses Vowpal Wabbit's text format, in which a row looks like this:
//   label importance 'tag|namespace:scale feature:value feature |namespace ...

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/crosses.hpp"
#include "runtime/data/formats/ignored_names.hpp"
#include "runtime/data/formats/label_list.hpp"

namespace troupe {
namespace {

bool resembles_vw(std::string_view line) {
  const size_t bar = line.find('|');
  return bar != std::string_view::npos && (bar == 0 || line.substr(0, bar).find(' ') < bar) &&
         // Only a list of labels, which is the first word, may have commas.
         line.find(';') > bar && line.find(',', line.find(' ')) > bar;
}

/// Whether `text` is meant as a number, although it is not a finite one: "", "nan" or "1,5".
bool is_broken_number(std::string_view text) {
  std::string plain(text.substr(text.starts_with('+') ? 1 : 0));
  std::erase(plain, ',');
  double value = 0;
  const char* end = plain.data() + plain.size();
  return fast_float::from_chars(plain.data(), end, value).ptr == end;
}

class VwParser final : public Parser {
 public:
  VwParser(const pb::Input& input, Labels labels)
      : Parser(input),
        labels_(labels),
        ignored_(input.ignore()),
        ignores_by_initial_(input.ignore_by_initial()),
        keeps_tag_(!input.keep().empty()),
        label_list_(input) {
    if (keeps_tag_ && (input.keep_size() > 1 || input.keep(0) != "tag")) {
      throw UsageError("--keep: the only column of a vw file is tag");
    }
    schema_.id_slots = {"features"};
    choose_slots(input, schema_.id_slots);
    for (const std::string& cross : input.cross())
      crosses_.emplace_back(cross, namespaces_of_cross(cross));
  }

  void parse(std::string_view line, Record& record) override {
    sections_.split_cells(line, '|');
    if (sections_.size() < 2) throw Error("a vw row needs a | before its features");
    read_head(sections_[0], record);
    namespaces_.clear();
    for (size_t i = 1; i < sections_.size(); ++i) read_namespace(sections_[i], record);
    for (const auto& [cross, parts] : crosses_) add_cross(cross, parts, record);
    record.end_slot();
  }

 private:
  /// Reads the label, the importance and the tag, which come before the first |.
  void read_head(std::string_view head, Record& record) {
    words_.split_words(head);
    size_t count = words_.size();
    std::string_view tag;
    if (count > 0 && (!is_space(head.back()) || words_[count - 1][0] == '\''))
      tag = words_[--count];
    if (keeps_tag_) record.keep(tag.substr(tag.starts_with('\'') ? 1 : 0));
    if (count > 3)
      throw Error("the row has more than a label, two numbers and a tag before its first |");
    if (count == 3 && parse_number<float>(words_[2]) != 0.0F) {
      throw Error("{} is an initial prediction, which troupe does not take", quote(words_[2]));
    }
    if (labels_ == Labels::kIgnored) return;
    if (count == 0 && parse_number<float>(tag)) {
      throw Error("{} is read as a tag, because it touches the |: put a space after a label",
                  quote(tag));
    }
    if (count > 0) record.label = read_label(words_[0]);
    if (count > 1 && (record.importance = parse_number<float>(words_[1]).value_or(-1)) < 0) {
      throw Error(
          "the importance {} is not a number of 0 or more; if it is a tag, it must touch the | or "
          "start with '",
          quote(words_[1]));
    }
  }

  std::string_view read_label(std::string_view word) {
    if (word.size() <= 2 && word.back() >= '0' && word.back() <= '9') return word;
    if (word.find(':') < word.size()) {
      throw Error("the label {} has a cost or an action, which troupe does not take", quote(word));
    }
    const std::string_view labels = label_list_.read(word);
    if (labels == word && !parse_number<double>(word) && is_broken_number(word))
      throw Error("the label {} {}", quote(word), kNotANumber);
    return labels;
  }

  /// A feature whose value is text, such as city:paris, is named by the whole word.
  static std::pair<std::string_view, float> name_and_value(std::string_view word, bool is_feature) {
    const size_t colon = word.find(':');
    if (colon == std::string_view::npos) return {word, 1};
    if (const auto value = parse_number<float>(word.substr(colon + 1)))
      return {word.substr(0, colon), *value};
    if (is_feature && !is_broken_number(word.substr(colon + 1))) return {word, 1};
    throw Error("the value of {} {}", quote(word), kNotANumber);
  }

  void read_namespace(std::string_view section, Record& record) {
    words_.split_words(section);
    const bool named = !section.empty() && !is_space(section[0]);
    const auto [name, scale] = name_and_value(named ? words_[0] : "", false);
    for (const std::string& pattern : ignored_) {
      if (ignores(pattern, name, ignores_by_initial_)) return;
    }
    const uint64_t seed = stable_hash(name);
    // Features that have a value but no name are told apart by their position.
    uint64_t unnamed = 0;
    for (size_t i = named ? 1 : 0; i < words_.size(); ++i) {
      const auto [feature, value] = name_and_value(words_[i], true);
      const uint64_t id = stable_hash(feature, feature.empty() ? seed + unnamed++ : seed);
      if (!std::isfinite(value * scale))
        throw Error("{}, multiplied by its namespace's scale, {}", quote(words_[i]), kNotANumber);
      if (value * scale == 0) continue;
      record.ids.push_back(id);
      record.weights.push_back(value * scale);
    }
    if (!crosses_.empty()) namespaces_.emplace_back(name, static_cast<uint32_t>(record.ids.size()));
  }

  void add_cross(const std::string& cross, const std::vector<std::string>& parts, Record& record) {
    crosser_.begin(cross);
    for (size_t part = 0; part < parts.size(); ++part) {
      places_.clear();
      for (uint32_t at = 0; const auto& [name, end] : namespaces_) {
        if (!ignores(parts[part], name, true)) at = end;
        for (; at < end; ++at) places_.push_back(at);
      }
      crosser_.add_part(record, places_, part > 0 && parts[part] == parts[part - 1]);
    }
    crosser_.append_to(record);
  }

  Labels labels_;
  Patterns ignored_;
  bool ignores_by_initial_;
  bool keeps_tag_;
  LabelList label_list_;
  /// Each cross with its parts, and the row's namespaces with the ends of their ids.
  std::vector<std::pair<std::string, std::vector<std::string>>> crosses_;
  std::vector<std::pair<std::string_view, uint32_t>> namespaces_;
  IdCrosser crosser_;
  std::vector<uint32_t> places_;
  Tokens sections_;
  Tokens words_;
};

}  // namespace

extern const Format kVw{.name = "vw",
                        .make_parser = construct<VwParser>,
                        .resembles = resembles_vw,
                        .options = "ignore ignore_by_initial keep cross",
                        .may_name_classes = true,
                        .extensions = ".vw",
                        .is_sampled = true};

}  // namespace troupe
