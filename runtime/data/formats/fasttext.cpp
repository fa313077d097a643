// This file parses fastText's labelled text. A row is a list of words separated by white space, of
// which one or more are labels of the form __label__NAME, or with the input's own prefix.

#include "runtime/base/error.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/formats/word_coder.hpp"
#include "runtime/data/records/labels.hpp"

namespace troupe {
namespace {

bool resembles_fasttext(std::string_view line) {
  return line.find(kLabelPrefix) != std::string_view::npos;
}

class FastTextParser final : public Parser {
 public:
  FastTextParser(const pb::Input& input, Labels labels)
      : Parser(input),
        labels_(labels),
        wants_label_(labels == Labels::kRequired && input.label_kind() != pb::Input::NONE),
        prefix_(input.label_prefix()),
        separator_(prefix_.starts_with(kLabelPrefix) ? ' ' : kLabelSeparator),
        coder_(input) {
    if (prefix_.empty() || std::ranges::any_of(prefix_, is_space))
      throw UsageError("--label-prefix must be the start of a word, such as __label__");
    schema_.id_slots = {"words"};
    choose_slots(input, schema_.id_slots);
  }

  /// When predicting, a blank line counts as an empty text. It must get a prediction, or the later
  /// predictions would not line up with their input lines.
  bool holds_record(std::string_view line) const override {
    return labels_ == Labels::kIgnored || Parser::holds_record(line);
  }

  [[gnu::flatten]] void parse(std::string_view line, Record& record) override {
    words_.split_words(line);
    const char initial = prefix_[0];
    for (size_t i = 0; i < words_.size(); ++i) {
      const std::string_view word = words_[i];
      if (word[0] == initial && word.starts_with(prefix_)) {
        take_label(word, record);
      } else {
        coder_.add(word, record, names_);
      }
    }
    coder_.end_slot(record);
    require_label(record);
  }

  void scan(std::string_view line, Record& record) override {
    for (size_t at = line.find(prefix_); at < line.size(); at = line.find(prefix_, at + 1)) {
      if (at > 0 && !is_space(line[at - 1])) continue;
      const std::string_view rest = line.substr(at);
      take_label({rest.begin(), std::find_if(rest.begin(), rest.end(), is_space)}, record);
    }
    require_label(record);
  }

 private:
  void take_label(std::string_view word, Record& record) {
    if (!wants_label_) return;
    if (word == prefix_)
      throw Error("{0} must be followed directly by a name, as in {0}spam", prefix_);
    record.label.empty() ? joined_labels_.clear() : joined_labels_.push_back(separator_);
    record.label = joined_labels_.append(word);
  }

  void require_label(const Record& record) const {
    if (wants_label_ && record.label.empty()) {
      throw Error(
          "the line has no label: a word such as {}spam; if labels start in another way, pass "
          "--label-prefix",
          prefix_);
    }
  }

  Labels labels_;
  bool wants_label_;
  std::string prefix_;
  char separator_;
  WordCoder coder_;
  Tokens words_;
  std::string joined_labels_;
};

}  // namespace

extern const Format kFastText{.name = "fasttext",
                              .named_labels = true,
                              .make_parser = construct<FastTextParser>,
                              .resembles = resembles_fasttext,
                              .options = "lowercase split_punctuation ngrams label_prefix",
                              .has_names = true,
                              .usual_model = "bow"};

}  // namespace troupe
