#include "runtime/data/scan.hpp"

#include "runtime/data/feed.hpp"
#include "runtime/data/labels.hpp"
#include "runtime/data/line_locator.hpp"
#include "runtime/data/task_reader.hpp"
#include "runtime/error.hpp"

namespace troupe {
namespace {

bool needs_classes(const pb::Job& job) {
  const auto& layers = job.graph().layer();
  const bool softmax = !layers.empty() && layers.rbegin()->has_softmax_cross_entropy();
  return softmax || find_format(job.input().format()).named_labels;
}

}  // namespace

Survey::Survey(const pb::Job& job)
    : input_(job.input()), wants_classes_(input_.classes().empty() && needs_classes(job)) {
  for (const FloatSlot& slot : schema_of(input_).float_slots) {
    widths_.push_back(static_cast<uint32_t>(slot.width));
  }
}

bool Survey::wants_more() const { return wants_classes_ || std::ranges::count(widths_, 0U) > 0; }

template <class Counts>
void Survey::note_widths(const Counts& counts) {
  auto width = widths_.begin();
  for (const uint32_t count : counts) {
    if (*width == 0) *width = count;
    ++width;
  }
}

void Survey::note_label(const std::string& label) {
  labels_.insert(label);
  if (labels_.size() > kMaxClasses) {
    throw Error(
        "the data has more than {} different labels, such as {}\n  is that really the label?",
        kMaxClasses, quote(label));
  }
}

pb::Scan Survey::scan(const Host& host, const pb::Task& task, const std::stop_token& stop) const {
  Survey found = *this;
  found.labels_.clear();
  pb::Scan scan;
  const bool named = find_format(input_.format()).named_labels;
  const auto parser = make_parser(input_, Labels::kRequired);
  TaskReader reader(host, input_, task, Labels::kRequired, {1, 256, std::nullopt}, stop);
  Record record;
  std::optional<Window> window;
  while (found.wants_more() && (window = reader.next())) {
    for (const Line& line : window->lines) {
      std::string label;
      try {
        record.clear();
        parser->scan(line.text, record);
        label = named ? record.label : canonical_label(record.label);
      } catch (const Error& error) {
        if (scan.has_first_bad_row()) continue;
        scan.set_first_bad_row(
            fmt::format("{}: {}", LineLocator(host.disk).locate(*window, line), error.what()));
        continue;
      }
      found.note_widths(record.float_counts);
      if (wants_classes_) found.note_label(label);
    }
  }
  scan.mutable_labels()->Assign(found.labels_.begin(), found.labels_.end());
  scan.mutable_float_widths()->Assign(found.widths_.begin(), found.widths_.end());
  return scan;
}

void Survey::add(const pb::Scan& scan) {
  for (const std::string& label : scan.labels()) note_label(label);
  note_widths(scan.float_widths());
  if (first_bad_row_.empty()) first_bad_row_ = scan.first_bad_row();
}

pb::Input Survey::freeze() const {
  pb::Input input = input_;
  if (input.has_feed()) set_float_widths(input, widths_);
  if (!wants_classes_) return input;

  std::vector<std::string> classes(labels_.begin(), labels_.end());
  if (classes.size() < 2) {
    throw Error(
        "{}{}a classifier needs at least two different labels, and the training data has {}",
        first_bad_row_, first_bad_row_.empty() ? "" : "\n  ",
        classes.empty() ? "no usable row" : "only " + quote(classes[0]));
  }
  sort_classes(classes);
  input.mutable_classes()->Assign(classes.begin(), classes.end());
  return input;
}

}  // namespace troupe
