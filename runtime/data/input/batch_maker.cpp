#include "runtime/data/input/batch_maker.hpp"

#include <spdlog/spdlog.h>

#include <cfloat>
#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/base/prefetch.hpp"
#include "runtime/data/formats/csv_cells.hpp"
#include "runtime/data/formats/format_hint.hpp"
#include "runtime/data/input/task_reader.hpp"

namespace troupe {
namespace {

/// The limit on the values in one field of a batch, which keeps it well below Protobuf's 2 GiB.
constexpr size_t kMaxBatchValues = size_t{1} << 26;

template <class T>
T* append_all(google::protobuf::RepeatedField<T>& field, const std::vector<T>& values) {
  if (values.empty()) return nullptr;
  if (static_cast<size_t>(field.size()) + values.size() > kMaxBatchValues) {
    throw Error("a batch holds more than {} values\n  use a smaller --batch-size", kMaxBatchValues);
  }
  const auto count = static_cast<int>(values.size());
  field.Reserve(field.size() + count);
  T* added = field.AddNAlreadyReserved(count);
  std::copy(values.begin(), values.end(), added);
  return added;
}

/// Throws the Error for the first of `rows`, which is bad in the format called `name`.
[[noreturn]] void fail_with_hint(std::string_view where, std::string_view error,
                                 std::string_view name, std::span<const Line> rows) {
  // A file whose header was accepted is a table, whatever else its rows may look like.
  const Format* guess = find_format(name).has_header ? nullptr : format_of_rows(rows);
  if (guess == nullptr || guess->name == name || guess->name == "text") fail_on_row(where, error);
  // Any rows with a delimiter resemble CSV, but a CSV's first row is a header, not a number.
  const std::string_view first = rows[0].text;
  const bool starts_with_number =
      parse_number<double>(first.substr(0, first.find_first_of(",;|\t"))).has_value();
  // Triples are written as CSV too, so that hint would tell their reader nothing.
  if (guess->has_header && (starts_with_number || name == "triples")) fail_on_row(where, error);
  throw Error("{}: {}\n  the file looks like {}, not {}", where, error, guess->name, name);
}

}  // namespace

void fail_on_row(std::string_view where, std::string_view error) {
  throw Error("{}: {}\n  to skip such rows and keep a copy of them, pass --max-bad-rows N", where,
              error);
}

void fail_on_first_row(const Host& host, const pb::Input& input, const pb::Task& file,
                       std::string_view where, std::string_view error) {
  const auto rows = first_records(host, input, file, kRowsForHint);
  if (!rows || rows->recordio) fail_on_row(where, error);
  fail_with_hint(where, error, input.format(), rows->lines);
}

void require_weight(const Record& record, const std::string& column) {
  if (!record.lacks_weight) return;
  throw Error("the row needs a number of 0 or more in column {}, for the --weight", quote(column));
}

BatchMaker::BatchMaker(Disk& disk, const pb::Input& input, Labels labels, BadRows bad_rows)
    : parser_(input, labels),
      scaler_(input, parser_.schema()),
      kept_columns_(static_cast<size_t>(input.keep_size())),
      weight_column_(input.weight()),
      coder_(parser_.schema().classes),
      locator_(disk),
      labels_(labels),
      bad_rows_(bad_rows),
      label_kind_(labels == Labels::kRequired ? input.label_kind() : pb::Input::NONE) {}

pb::Batch BatchMaker::make(const Window& window, uint32_t index, RowUse use) {
  use_ = use;
  parser_.use(window);
  const std::span<const Line> lines = window.batch(index);
  const auto room = [&](size_t each) {
    return static_cast<int>(std::min(lines.size() * each, kMaxBatchValues));
  };
  pb::Batch batch;
  batch.set_index(window.first_batch + index);
  batch.mutable_ids()->Reserve(usual_ids_ + usual_ids_ / 8);
  batch.mutable_ends()->Reserve(room(schema().id_slots.size()));
  batch.mutable_floats()->Reserve(room(schema().floats_per_record()));
  batch.mutable_labels()->Reserve(room(1));

  for (size_t i = 0; i < lines.size(); ++i) {
    // Shuffled lines are far apart in memory, so they are prefetched.
    if (i + 2 < lines.size())
      prefetch(lines[i + 2].text.data(), std::clamp<size_t>(lines[i + 2].text.size(), 1, 2048));
    const auto error = parse(lines[i].text);
    if (kept_columns_ > 0) {
      batch.add_kept(record_.kept.empty() ? std::string(kept_columns_, '\t') : record_.kept);
    }
    if (!error) {
      append(batch);
      if (labels_ == Labels::kIgnored) watch_for_lost_labels(window, lines[i]);
      continue;
    }
    if (bad_rows_ == BadRows::kFail) fail_at_first_bad_row(window);
    add_bad_row(window, lines[i], *error, batch);
  }
  usual_ids_ = batch.ids_size();
  return batch;
}

pb::Batch BatchMaker::make(const RowSample& sample, RowUse use) {
  use_ = use;
  pb::Batch batch;
  for (const RowSample::Row& row : sample.rows) {
    const Origin& origin = sample.origins[row.origin];
    parser_.use(origin);
    const auto error = parse(row.text);
    error ? add_bad_row(origin, {row.text, row.number}, *error, batch) : append(batch);
  }
  return batch;
}

void BatchMaker::add(const Origin& origin, std::string_view row, pb::Batch& batch) {
  use_ = RowUse::kScore;
  parser_.use(origin);
  if (const auto error = parse(row)) throw Error("{}", *error);
  append(batch);
}

void BatchMaker::add_bad_row(const Origin& origin, const Line& line, const std::string& error,
                             pb::Batch& batch) {
  pb::BadRow& bad = *batch.add_bad_rows();
  bad.set_error(fmt::format("{}: {}", locator_.locate(origin, line), error));
  bad.set_text(parser_.text_of(line.text));
  bad.set_position(batch.records());
}

std::optional<std::string> BatchMaker::parse(std::string_view line) {
  try {
    is_parsed_ = false;
    parser_.parse(line, record_);
    is_parsed_ = true;
    scaler_.apply(record_);
    if (use_ == RowUse::kTrain) require_weight(record_, weight_column_);
    read_label();
    // Even an ignored label must be a number. If it is not, the line is most likely a title or a
    // header.
    if (labels_ == Labels::kIgnored && !record_.label.empty())
      for_each_label(record_.label, canonical_label);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

uint32_t BatchMaker::class_of(std::string_view label) const {
  if (use_ == RowUse::kTrain) return coder_.encode(label);
  const uint32_t number = coder_.find(label);
  if (number != kUnseenLabel) return number;
  // Only what could be the label of a class counts as an unseen one. Anything else is a bad row.
  const Format& format = find_format(parser_.format());
  const bool could_be_class =
      !is_missing(label, Missing::kClassic) &&
      (is_named_label(format, label) ||
       ((format.may_name_classes || !schema().classes.empty()) && parse_number<double>(label)));
  return could_be_class ? kUnseenLabel : coder_.encode(label);
}

void BatchMaker::read_label() {
  classes_.clear();
  if (label_kind_ == pb::Input::CLASS) {
    for_each_label(record_.label,
                   [this](std::string_view label) { classes_.push_back(class_of(label)); });
    if (classes_.size() == 1) return;
    if (schema().classes.empty()) {
      throw Error(
          "the row has several labels, but this model takes one, for yes or no; for a new model "
          "with classes, pass --objective multiclass");
    }
    std::ranges::sort(classes_);
    classes_.erase(std::unique(classes_.begin(), classes_.end()), classes_.end());
    if (classes_.size() > 1 && classes_.back() == kUnseenLabel) classes_.pop_back();
  } else if (label_kind_ == pb::Input::NUMBER) {
    const double target = parse_number<double>(record_.label).value_or(NAN);
    const std::optional<NumberScale>& scale = schema().target;
    const double standard = scale ? (target - scale->centre) / scale->spread : target;
    if (!(std::abs(standard) <= FLT_MAX))
      throw Error("the label {} {}", quote(record_.label), kNotANumber);
    target_ = static_cast<float>(standard);
  } else if (label_kind_ == pb::Input::SEVERAL) {
    label_values_.clear();
    for (std::string_view rest = record_.label; const LabelColumn& column : schema().labels)
      label_values_.push_back(value_of(column, take_label(rest)));
  }
}

float BatchMaker::value_of(const LabelColumn& column, std::string_view label) const {
  if (label.empty()) return NAN;
  if (!column.scale) {
    if (const uint32_t yes = coder_.find(label); yes != kUnseenLabel)
      return static_cast<float>(yes);
    throw Error("column {}: the label is {}, but this model takes 1 for yes and 0 or -1 for no",
                quote(column.name), quote(label));
  }
  const double standard =
      (parse_number<double>(label).value_or(NAN) - column.scale->centre) / column.scale->spread;
  if (std::abs(standard) <= FLT_MAX) return static_cast<float>(standard);
  throw Error("column {}: the label {} {}", quote(column.name), quote(label), kNotANumber);
}

void BatchMaker::watch_for_lost_labels(const Window& window, const Line& line) {
  const bool was_mixed = seen_labelled_ && seen_unlabelled_;
  (record_.label.empty() ? seen_unlabelled_ : seen_labelled_) = true;
  if (was_mixed || !seen_labelled_ || !seen_unlabelled_) return;
  spdlog::warn(
      "{}: some rows have a label and some have none\n  if every row should have one, a row has "
      "lost a value and is being misread",
      locator_.locate(window, line));
}

void BatchMaker::append(pb::Batch& batch) const {
  const auto ids_before = static_cast<uint32_t>(batch.ids_size());
  uint32_t* ends = append_all(*batch.mutable_ends(), record_.ends);
  for (size_t slot = 0; slot < record_.ends.size(); ++slot) ends[slot] += ids_before;
  if (!record_.weights.empty()) batch.mutable_weights()->Resize(batch.ids_size(), 1);
  append_all(*batch.mutable_ids(), record_.ids);
  append_all(*batch.mutable_weights(), record_.weights);
  if (!batch.weights().empty()) batch.mutable_weights()->Resize(batch.ids_size(), 1);
  if (record_.importance != 1 || !batch.importances().empty()) {
    batch.mutable_importances()->Resize(static_cast<int>(batch.records()), 1);
    batch.add_importances(record_.importance);
  }
  append_all(*batch.mutable_floats(), record_.floats);
  if (label_kind_ == pb::Input::NUMBER) batch.add_targets(target_);
  append_all(*batch.mutable_label_values(), label_values_);
  if (use_ == RowUse::kScore && parser_.input().has_group()) batch.add_groups(record_.group);
  if (!classes_.empty()) batch.add_labels(classes_[0]);
  for (size_t i = 1; i < classes_.size(); ++i) {
    batch.add_more_labels(batch.records());
    batch.add_more_labels(classes_[i]);
  }
  batch.set_records(batch.records() + 1);
}

bool BatchMaker::is_only_unknown_label() const {
  return is_parsed_ && (label_kind_ == pb::Input::SEVERAL || parse_number<double>(record_.label) ||
                        record_.label.find(kLabelSeparator) < record_.label.size() ||
                        is_named_label(find_format(parser_.format()), record_.label));
}

void BatchMaker::fail_at_first_bad_row(const Window& window) {
  std::vector<Line> lines = window.lines;
  std::ranges::sort(lines, {}, &Line::number);
  for (const Line& line : lines) {
    const auto error = parse(line.text);
    if (!error) continue;
    const std::string where = locator_.locate(window, line);
    if (&line != lines.data() || is_only_unknown_label() || window.recordio ||
        parser_.is_packed(line.text)) {
      fail_on_row(where, *error);
    }
    fail_with_hint(where, *error, parser_.format(), lines);
  }
  throw std::logic_error("a bad row parsed on the second try");
}

}  // namespace troupe
