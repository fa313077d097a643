#pragma once

#include "messages/plan.pb.h"
#include "messages/wire.pb.h"
#include "runtime/data/formats/feature_scaler.hpp"
#include "runtime/data/formats/row_parser.hpp"
#include "runtime/data/input/line_locator.hpp"
#include "runtime/data/records/labels.hpp"
#include "runtime/data/records/window.hpp"
#include "runtime/host/host.hpp"

namespace troupe {

/// What to do with a row that cannot be parsed.
enum class BadRows {
  /// Throws an Error for the window's first bad row, in the file's order.
  kFail,
  /// Leaves the row out, and lists it among the batch's bad rows.
  kList
};

inline BadRows bad_row_policy(uint64_t max_bad_rows) {
  return max_bad_rows == 0 ? BadRows::kFail : BadRows::kList;
}

/// Throws the Error for a bad row, with the advice to skip such rows.
[[noreturn]] void fail_on_row(std::string_view where, std::string_view error);

/// Throws the Error for a bad row that is the first of its file. It reads the file's start again,
/// and if that parses in another format, the message says so.
[[noreturn]] void fail_on_first_row(const Host& host, const pb::Input& input, const pb::Task& file,
                                    std::string_view where, std::string_view error);

/// Throws unless the record has the weight that training on it needs.
void require_weight(const Record& record, const std::string& column);

/// Whether rows are trained on, or only scored. A row that is only scored needs no weight, and may
/// have a label that the model does not know.
enum class RowUse { kTrain, kScore };

/// Parses a window's lines into batches. Not thread-safe.
class BatchMaker {
 public:
  BatchMaker(Disk& disk, const pb::Input& input, Labels labels, BadRows bad_rows);

  /// Parses batch number `index` of `window`, counting from the window's first batch.
  pb::Batch make(const Window& window, uint32_t index, RowUse use = RowUse::kTrain);
  /// Parses all the rows of a sample into one batch, and lists its bad rows.
  pb::Batch make(const RowSample& sample, RowUse use);
  /// Appends one row that is only scored to `batch`, or throws an Error that says what is wrong
  /// with it.
  void add(const Origin& origin, std::string_view row, pb::Batch& batch);
  const Schema& schema() const { return parser_.schema(); }

 private:
  /// Parses `line` into `record_`, and its label into `classes_` or `target_`. Returns the error
  /// message if the line is bad.
  std::optional<std::string> parse(std::string_view line);
  void read_label();
  uint32_t class_of(std::string_view label) const;
  float value_of(const LabelColumn& column, std::string_view label) const;
  void add_bad_row(const Origin& origin, const Line& line, const std::string& error,
                   pb::Batch& batch);
  /// Warns once if some rows have a label and others have none. When labels are optional, a row
  /// that has lost a value can look like a row with no label.
  void watch_for_lost_labels(const Window& window, const Line& line);
  void append(pb::Batch& batch) const;
  /// Whether the last line fits the format, with a label that could be one.
  bool is_only_unknown_label() const;
  [[noreturn]] void fail_at_first_bad_row(const Window& window);

  RowParser parser_;
  FeatureScaler scaler_;
  size_t kept_columns_;
  std::string weight_column_;
  LabelCoder coder_;
  LineLocator locator_;
  Labels labels_;
  BadRows bad_rows_;
  RowUse use_ = RowUse::kTrain;
  Record record_;
  /// Whether the parser accepted the last line.
  bool is_parsed_ = false;
  /// The input's kind of label, or NONE if labels are ignored.
  pb::Input::LabelKind label_kind_;
  std::vector<uint32_t> classes_;
  float target_ = 0;
  std::vector<float> label_values_;
  /// The number of ids in the previous batch, which decides how much room the next one reserves.
  int usual_ids_ = 0;
  bool seen_labelled_ = false;
  bool seen_unlabelled_ = false;
};

}  // namespace troupe
