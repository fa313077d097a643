#include "runtime/data/records/labels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <absl/strings/match.h>
#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/records/schema.hpp"

namespace troupe {
namespace {

uint32_t find_yes_or_no(std::string_view label) {
  if (const auto digit = static_cast<uint32_t>(label[0] - '0'); label.size() == 1 && digit < 2) {
    return digit;
  }
  const auto value = parse_number<double>(label).value_or(NAN);
  if (value == 1) return 1;
  if (value == 0 || value == -1) return 0;
  return kUnseenLabel;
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

std::optional<std::string_view> digit_for_word(std::string_view label) {
  const auto is = [&](const char* word) {
    return absl::EqualsIgnoreCase({label.data(), label.size()}, word);
  };
  if (is("true") || is("yes")) return "1";
  if (is("false") || is("no")) return "0";
  return std::nullopt;
}

LabelCoder::LabelCoder(std::vector<std::string> classes) : classes_(std::move(classes)) {
  for (const std::string& name : classes_) {
    if (!numbers_.emplace(name, static_cast<uint32_t>(numbers_.size())).second) {
      throw Error("the class {} is listed twice", quote(name));
    }
  }
  // A CSV's parser gives a digit for a word such as "yes", which may be one of several classes.
  for (uint32_t number = 0; const std::string& name : classes_) {
    if (const auto digit = digit_for_word(name)) numbers_.emplace(std::string(*digit), number);
    ++number;
  }
}

uint32_t LabelCoder::find(std::string_view label) const {
  if (label.empty()) return kUnseenLabel;
  if (classes_.empty()) return find_yes_or_no(label);
  auto found = numbers_.find(absl::string_view(label.data(), label.size()));
  if (found == numbers_.end() && parse_number<double>(label)) {
    found = numbers_.find(canonical_label(label));
  }
  return found == numbers_.end() ? kUnseenLabel : found->second;
}

uint32_t LabelCoder::encode(std::string_view label) const {
  if (const uint32_t number = find(label); number != kUnseenLabel) return number;
  if (label.empty()) throw Error("the row has no label");
  if (classes_.empty()) {
    throw Error(
        "the label is {}, but this model takes 1 for yes and 0 or -1 for no; for a new model with "
        "other labels, pass --objective",
        quote(label));
  }
  throw Error(
      "the label {} is not one of the model's classes, which are {}; only a model with a score "
      "for each class can gain one, when it is trained further with --init-from",
      quote(label), list_names(classes_));
}

}  // namespace troupe
