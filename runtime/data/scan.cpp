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

void Survey::look(Disk& disk, const Window& window) {
  const bool named = find_format(input_.format()).named_labels;
  if (!parser_) parser_.emplace(input_, Labels::kRequired);
  parser_->use(window);
  Record record;
  for (const Line& line : window.lines) {
    std::string label;
    try {
      parser_->scan(line.text, record);
      label = named ? record.label : canonical_label(record.label);
    } catch (const Error& error) {
      if (!first_bad_row_.empty()) continue;
      first_bad_row_ = fmt::format("{}: {}", LineLocator(disk).locate(window, line), error.what());
      continue;
    }
    note_widths(record.float_counts);
    if (wants_classes_) note_label(label);
  }
}

pb::Scan Survey::findings() const {
  pb::Scan scan;
  scan.mutable_labels()->Assign(labels_.begin(), labels_.end());
  scan.mutable_float_widths()->Assign(widths_.begin(), widths_.end());
  if (!first_bad_row_.empty()) scan.set_first_bad_row(first_bad_row_);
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

pb::Input scanned_input(const Host& host, const pb::Job& job, const Tasks& tasks) {
  Survey survey(job);
  for (const pb::Task& task : tasks) {
    if (!survey.wants_more()) break;
    TaskReader reader(host, job.input(), task, Labels::kRequired, Survey::kBatching);
    for (std::optional<Window> window; survey.wants_more() && (window = reader.next());) {
      survey.look(host.disk, *window);
    }
  }
  return survey.freeze();
}

}  // namespace troupe
