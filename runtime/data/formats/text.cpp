// This file parses running text, which is words separated by white space, with no label.

#include "runtime/data/formats/format.hpp"
#include "runtime/data/formats/word_coder.hpp"

namespace troupe {
namespace {

bool resembles_text(std::string_view line) {
  const auto letters =
      std::ranges::count_if(line, [](char c) { return static_cast<uint8_t>(c) >= 'A'; });
  return 2 * static_cast<size_t>(letters) > line.size() && std::ranges::count(line, ' ') > 2;
}

class TextParser final : public Parser {
 public:
  TextParser(const pb::Input& input, Labels /*labels*/) : Parser(input), coder_(input) {
    schema_.id_slots = {"words"};
    choose_slots(input, schema_.id_slots);
  }

  [[gnu::flatten]] void parse(std::string_view line, Record& record) override {
    words_.split_words(line);
    for (size_t i = 0; i < words_.size(); ++i) coder_.add(words_[i], record, names_);
    coder_.end_slot(record);
  }

 private:
  WordCoder coder_;
  Tokens words_;
};

}  // namespace

extern const Format kText{.name = "text",
                          .named_labels = false,
                          .make_parser = construct<TextParser>,
                          .resembles = resembles_text,
                          .options = "lowercase split_punctuation",
                          .has_labels = false,
                          .has_names = true,
                          .record_bytes = 8192,
                          .usual_model = "word2vec"};

}  // namespace troupe
