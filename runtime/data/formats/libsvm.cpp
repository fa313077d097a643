// This file parses the format of libsvm and SVMlight. A row has one or more labels, index:value
// pairs, and an optional # comment.

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/formats/label_list.hpp"
#include "runtime/data/formats/number_cursor.hpp"
#include "runtime/data/records/labels.hpp"

namespace troupe {
namespace {

bool resembles_libsvm(std::string_view line) {
  Tokens words;
  words.split_words(line);
  if (words.size() < 2) return false;
  const std::string_view last = words[words.size() - 1];
  return last.find(':') != std::string_view::npos && parse_id(last.substr(0, last.find(':')));
}

class LibsvmParser final : public Parser {
 public:
  LibsvmParser(const pb::Input& input, Labels /*labels*/) : Parser(input), label_list_(input) {
    if (input.has_padding_id()) padding_id_ = input.padding_id();
    schema_.id_slots = {"features"};
    choose_slots(input, schema_.id_slots);
  }

  bool holds_record(std::string_view line) const override {
    line = trim(line);
    return !line.empty() && line[0] != '#';
  }

  [[gnu::flatten]] void parse(std::string_view line, Record& record) override {
    NumberCursor words = padded_.read(line.substr(0, line.find('#')));
    if (const std::string_view first = words.word(); first.find(':') == std::string_view::npos) {
      record.label = label_list_.read(padded_.original_of(first, line));
      words.skip();
      // Such a row is far more likely to be a line of a CSV file than a list of labels.
      if (words.at_end() && record.label.find(kLabelSeparator) < record.label.size())
        throw Error("the row {} has commas, and no index:value", quote(first));
    }
    while (!words.at_end()) {
      uint64_t id = 0;
      float weight = 0;
      if (words.read_pair(id, weight)) [[likely]] {
        add_feature(id, weight, record);
      } else {
        add_unusual_word(words.word(), record);
        words.skip();
      }
    }
    record.end_slot();
  }

 private:
  [[gnu::noinline]] void add_unusual_word(std::string_view word, Record& record) const {
    const size_t colon = word.find(':');
    if (colon == std::string_view::npos) throw Error("{} is not index:value", quote(word));
    const std::string_view index = word.substr(0, colon);
    const std::string_view value = word.substr(colon + 1);
    if (index == "qid") return;
    const auto id = parse_id(index);
    if (!id) throw Error("the index {} {}", quote(index), kNotAnId);
    const auto weight = parse_number<float>(value);
    if (!weight) throw Error("feature {}: {} {}", *id, quote(value), kNotANumber);
    add_feature(*id, *weight, record);
  }

  void add_feature(uint64_t id, float weight, Record& record) const {
    if (id == padding_id_) return;
    record.ids.push_back(id);
    record.weights.push_back(weight);
  }

  std::optional<uint64_t> padding_id_;
  LabelList label_list_;
  PaddedLine padded_;
};

}  // namespace

extern const Format kLibsvm{.name = "libsvm",
                            .make_parser = construct<LibsvmParser>,
                            .resembles = resembles_libsvm,
                            .options = "padding_id",
                            .extensions = ".svm .libsvm .svmlight",
                            .is_sampled = true};

}  // namespace troupe
