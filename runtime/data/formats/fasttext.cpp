// fastText's labelled text: words with white space between them, one of which is __label__NAME.

#include "runtime/data/format.hpp"
#include "runtime/error.hpp"
#include "runtime/hash.hpp"

namespace troupe {
namespace {

constexpr std::string_view kLabelPrefix = "__label__";

bool resembles_fasttext(std::string_view line) {
  return line.find(kLabelPrefix) != std::string_view::npos;
}

class FastTextParser final : public Parser {
 public:
  FastTextParser(const pb::Input& input, Labels labels) : Parser(input), labels_(labels) {
    if (input.has_padding_id()) throw UsageError("--padding-id does not apply to fasttext files");
    schema_.id_slots = {"words"};
    choose_slots(input, schema_.id_slots);
  }

  /// An empty text is a blank line, and must get its prediction for the others to stay in line.
  bool holds_record(std::string_view line) const override {
    return labels_ == Labels::kIgnored || Parser::holds_record(line);
  }

  void parse(std::string_view line, Record& record) override {
    words_.split_words(line);
    for (size_t i = 0; i < words_.size(); ++i) {
      const std::string_view word = words_[i];
      if (word[0] == '_' && word.starts_with(kLabelPrefix)) {
        take_label(word, record);
      } else {
        record.ids.push_back(stable_hash(word));
      }
    }
    record.end_slot();
    require_label(record);
  }

  void scan(std::string_view line, Record& record) override {
    for (size_t at = line.find(kLabelPrefix); at < line.size();
         at = line.find(kLabelPrefix, at + 1)) {
      if (at > 0 && !is_space(line[at - 1])) continue;
      const std::string_view rest = line.substr(at);
      take_label({rest.begin(), std::find_if(rest.begin(), rest.end(), is_space)}, record);
    }
    require_label(record);
  }

 private:
  void take_label(std::string_view word, Record& record) const {
    if (labels_ == Labels::kIgnored) return;
    if (word == kLabelPrefix) throw Error("__label__ has no name joined to it");
    if (!record.label.empty() && record.label != word) {
      throw Error("the line has two labels, {} and {}, and a record takes one", quote(record.label),
                  quote(word));
    }
    record.label = word;
  }

  void require_label(const Record& record) const {
    if (labels_ == Labels::kRequired && record.label.empty()) {
      throw Error("the line has no label: a word such as __label__spam");
    }
  }

  Labels labels_;
  Tokens words_;
};

}  // namespace

extern const Format kFastText{"fasttext", true, construct<FastTextParser>, resembles_fasttext};

}  // namespace troupe
