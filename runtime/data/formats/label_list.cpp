#include "runtime/data/formats/label_list.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/data/records/labels.hpp"

namespace troupe {

std::string_view LabelList::split(std::string_view word) {
  if (is_number_)
    throw Error("the label {} is a list, but the model predicts a number", quote(word));
  if (word.starts_with(',') || word.ends_with(',') || word.find(",,") < word.size())
    throw Error("the list of labels {} has an empty place; write it as in 1,2,3", quote(word));
  labels_ = word;
  std::ranges::replace(labels_, ',', kLabelSeparator);
  return labels_;
}

void check_labels(const Format& format, std::string_view labels) {
  for_each_label(labels, [&](std::string_view label) {
    if (!is_named_label(format, label)) canonical_label(label);
  });
}

}  // namespace troupe
