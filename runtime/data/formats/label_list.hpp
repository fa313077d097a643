#pragma once

#include <string>
#include <string_view>

#include "runtime/data/formats/format.hpp"

namespace troupe {

/// Reads the label of a libsvm or Vowpal Wabbit row, which may be several labels with commas
/// between them.
class LabelList {
 public:
  explicit LabelList(const pb::Input& input)
      : is_number_(input.label_kind() == pb::Input::NUMBER) {}

  /// Returns `word` in the form that `for_each_label` takes. It is valid until the next call.
  std::string_view read(std::string_view word) {
    return word.size() > 1 && word.find(',') < word.size() ? split(word) : word;
  }

 private:
  std::string_view split(std::string_view word);

  bool is_number_;
  std::string labels_;
};

/// Throws unless each of a record's labels is a number, or is a name that `format` allows.
void check_labels(const Format& format, std::string_view labels);

}  // namespace troupe
