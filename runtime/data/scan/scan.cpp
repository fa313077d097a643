#include "runtime/data/scan/scan.hpp"

#include <spdlog/spdlog.h>
#include "runtime/base/error.hpp"
#include "runtime/data/formats/csv_cells.hpp"
#include "runtime/data/formats/paddle_feed.hpp"
#include "runtime/data/input/line_locator.hpp"
#include "runtime/data/records/labels.hpp"

namespace troupe {
namespace {

bool needs_classes(const LossNeeds& needs, const pb::Input& input) {
  return needs.label_kind == pb::Input::CLASS &&
         (needs.has_classes || find_format(input.format()).named_labels);
}

}  // namespace

Scanner::Scanner(ScanSettings settings)
    : settings_(std::move(settings)),
      dictionary_(settings_),
      wants_classes_(settings_.input.classes().empty() &&
                     needs_classes(settings_.needs, settings_.input)) {
  for (const FloatSlot& slot : schema_of(settings_.input).float_slots) {
    widths_.push_back(static_cast<uint32_t>(slot.width));
  }
}

bool Scanner::wants_shape() const { return wants_classes_ || std::ranges::count(widths_, 0U) > 0; }

bool Scanner::wants_more() const {
  return wants_shape() || wants_labels() || settings_.count_rows || dictionary_.is_wanted();
}

template <class Counts>
void Scanner::note_widths(const Counts& counts) {
  auto width = widths_.begin();
  for (const uint32_t count : counts) {
    if (*width == 0) *width = count;
    ++width;
  }
}

void Scanner::note_label(const std::string& label) {
  labels_.insert(label);
  if (labels_.size() > kMaxClasses) {
    throw Error(
        "the data has more than {} different labels, such as {}\n  is that really the label?",
        kMaxClasses, quote(label));
  }
}

void Scanner::look(Disk& disk, const Window& window) {
  const Format& format = find_format(settings_.input.format());
  rows_ += window.lines.size();
  if (!wants_shape() && !wants_labels() && !dictionary_.is_wanted()) return;
  if (!parser_) parser_.emplace(settings_.input, Labels::kRequired).collect(names());
  parser_->use(window);
  Record record;
  std::vector<std::string> labels;
  for (const Line& line : window.lines) {
    labels.clear();
    try {
      dictionary_.is_wanted() ? parser_->parse(line.text, record)
                              : parser_->scan(line.text, record);
      for_each_label(record.label, [&](std::string_view label) {
        const pb::Input::LabelKind kind = settings_.input.label_kind();
        const bool named =
            kind == pb::Input::NONE || kind == pb::Input::SEVERAL || is_named_label(format, label);
        labels.push_back(named ? std::string(label) : canonical_label(label));
      });
    } catch (const Error& error) {
      if (!first_bad_row_.empty()) continue;
      first_bad_row_ = fmt::format("{}: {}", LineLocator(disk).locate(window, line), error.what());
      continue;
    }
    note_widths(record.float_counts);
    if (wants_labels()) {
      for (const std::string& label : labels) note_label(label);
    }
    dictionary_.add(record);
  }
}

pb::Scan Scanner::findings() const {
  pb::Scan scan;
  scan.mutable_labels()->Assign(labels_.begin(), labels_.end());
  scan.mutable_float_widths()->Assign(widths_.begin(), widths_.end());
  if (!first_bad_row_.empty()) scan.set_first_bad_row(first_bad_row_);
  scan.set_rows(rows_);
  if (dictionary_.is_wanted()) *scan.mutable_dictionary() = dictionary_.findings();
  return scan;
}

void Scanner::add(const pb::Scan& scan, bool trained) {
  dictionary_.add(scan.dictionary(), trained);
  if (!trained) return;
  rows_ += scan.rows();
  for (const std::string& label : scan.labels()) note_label(label);
  note_widths(scan.float_widths());
  if (first_bad_row_.empty()) first_bad_row_ = scan.first_bad_row();
}

void Scanner::extend_classes(pb::Input& input) const {
  const LabelCoder known({input.classes().begin(), input.classes().end()});
  std::vector<std::string> added;
  std::ranges::copy_if(labels_, std::back_inserter(added), [&](const std::string& label) {
    return known.find(label) == kUnseenLabel && !is_missing(label, Missing::kClassic);
  });
  if (added.empty()) return;
  sort_classes(added);
  input.mutable_classes()->Add(added.begin(), added.end());
  if (std::cmp_greater(input.classes_size(), kMaxClasses)) {
    throw Error(
        "the model would have more than {} classes, such as {}\n  is that really the label?",
        kMaxClasses, quote(added[0]));
  }
  spdlog::info("the model gains the {} {}", added.size() == 1 ? "class" : "classes",
               list_names(added));
}

std::optional<pb::Dictionary> Scanner::freeze(pb::Input& input, const pb::Dictionary& inherited) {
  std::optional<pb::Dictionary> dictionary;
  if (dictionary_.is_wanted()) {
    try {
      dictionary = std::exchange(dictionary_, DictionaryMaker(settings_)).freeze(inherited);
    } catch (const Error& error) {
      throw Error("{}{}{}", first_bad_row_, first_bad_row_.empty() ? "" : "\n  ", error.what());
    }
  }
  if (input.has_feed()) set_float_widths(input, widths_);
  if (settings_.extends_classes) extend_classes(input);
  if (!wants_classes_) return dictionary;

  std::vector<std::string> classes(labels_.begin(), labels_.end());
  if (classes.size() < 2) {
    throw Error(
        "{}{}a classifier needs at least two different labels, and the training data has {}",
        first_bad_row_, first_bad_row_.empty() ? "" : "\n  ",
        classes.empty() ? "no usable row" : "only " + quote(classes[0]));
  }
  if (classes.size() > 20 && 2 * classes.size() > rows_) {
    spdlog::warn("nearly every row has a label of its own, such as {}\n  {}",
                 list_names(classes, 3),
                 find_format(input.format()).named_labels ? "a space must follow each label"
                                                          : "check that this is really the label");
  }
  sort_classes(classes);
  input.mutable_classes()->Assign(classes.begin(), classes.end());
  return dictionary;
}

}  // namespace troupe
