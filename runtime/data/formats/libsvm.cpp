// This file parses the format of libsvm and SVMlight. A row has one or more labels, index:value
// pairs, and an optional # comment.

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/formats/label_list.hpp"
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

  void parse(std::string_view line, Record& record) override {
    words_.split_words(line.substr(0, line.find('#')));
    for (size_t i = 0; i < words_.size(); ++i) {
      const std::string_view word = words_[i];
      const size_t colon = word.find(':');
      if (colon != std::string_view::npos) {
        add_feature(word.substr(0, colon), word.substr(colon + 1), record);
      } else if (i == 0) {
        record.label = label_list_.read(word);
      } else {
        throw Error("{} is not index:value", quote(word));
      }
    }
    // Such a row is far more likely to be a line of a CSV file than a list of labels.
    if (words_.size() == 1 && record.label.find(kLabelSeparator) < record.label.size())
      throw Error("the row {} has commas, and no index:value", quote(words_[0]));
    record.end_slot();
  }

 private:
  void add_feature(std::string_view index, std::string_view value, Record& record) const {
    if (index == "qid") return;
    const auto id = parse_id(index);
    if (!id) throw Error("the index {} {}", quote(index), kNotAnId);
    const auto weight = parse_number<float>(value);
    if (!weight) throw Error("feature {}: {} {}", *id, quote(value), kNotANumber);
    if (id == padding_id_) return;
    record.ids.push_back(*id);
    record.weights.push_back(*weight);
  }

  std::optional<uint64_t> padding_id_;
  LabelList label_list_;
  Tokens words_;
};

}  // namespace

extern const Format kLibsvm{.name = "libsvm",
                            .make_parser = construct<LibsvmParser>,
                            .resembles = resembles_libsvm,
                            .options = "padding_id",
                            .extensions = ".svm .libsvm .svmlight",
                            .is_sampled = true};

}  // namespace troupe
