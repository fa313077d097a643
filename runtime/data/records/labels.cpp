#include "runtime/data/records/labels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/records/schema.hpp"

namespace troupe {
namespace {

uint32_t encode_yes_or_no(std::string_view label) {
  if (const auto digit = static_cast<uint32_t>(label[0] - '0'); label.size() == 1 && digit < 2) {
    return digit;
  }
  const auto value = parse_number<double>(label).value_or(NAN);
  if (value == 1) return 1;
  if (value == 0 || value == -1) return 0;
  throw Error("the label is {}, but this model takes 1 for yes and 0 or -1 for no", quote(label));
}

}  // namespace

std::string canonical_label(std::string_view label) {
  if (const auto id = parse_id(label)) return std::to_string(*id);
  if (const auto value = parse_number<double>(label)) return fmt::to_string(*value + 0.0);
  throw Error("the label {} {}", quote(label), kNotANumber);
}

void sort_classes(std::vector<std::string>& classes) {
  std::sort(classes.begin(), classes.end(), [](const std::string& a, const std::string& b) {
    return std::pair(parse_number<double>(a), std::string_view(a)) <
           std::pair(parse_number<double>(b), std::string_view(b));
  });
}

LabelCoder::LabelCoder(std::vector<std::string> classes) : classes_(std::move(classes)) {
  for (const std::string& name : classes_) {
    if (!numbers_.emplace(name, static_cast<uint32_t>(numbers_.size())).second) {
      throw Error("the class {} is listed twice", quote(name));
    }
  }
}

uint32_t LabelCoder::encode(std::string_view label) const {
  if (label.empty()) throw Error("the row has no label");
  if (classes_.empty()) return encode_yes_or_no(label);
  auto found = numbers_.find(absl::string_view(label.data(), label.size()));
  if (found == numbers_.end() && parse_number<double>(label)) {
    found = numbers_.find(canonical_label(label));
  }
  if (found == numbers_.end()) {
    throw Error("the label {} is not one of the model's classes, which are {}", quote(label),
                list_names(classes_));
  }
  return found->second;
}

}  // namespace troupe
