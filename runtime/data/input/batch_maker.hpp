#pragma once

#include "messages/wire.pb.h"
#include "runtime/data/formats/row_parser.hpp"
#include "runtime/data/input/line_locator.hpp"
#include "runtime/data/records/labels.hpp"
#include "runtime/data/records/window.hpp"

namespace troupe {

enum class BadRows {
  /// Throw an Error for the window's first bad row in the file's order.
  kFail,
  /// Leave the row out, and list it in the batch.
  kList
};

inline BadRows bad_row_policy(uint64_t max_bad_rows) {
  return max_bad_rows == 0 ? BadRows::kFail : BadRows::kList;
}

/// Throws the Error for a bad row. If the row is the first, `first_row` is its text, and the
/// message may suggest another format.
[[noreturn]] void fail_on_row(std::string_view where, std::string_view error,
                              std::string_view format, std::string_view first_row);

/// Parses a window's lines into batches. Not thread-safe.
class BatchMaker {
 public:
  BatchMaker(Disk& disk, const pb::Input& input, Labels labels, BadRows bad_rows);

  /// `index` counts from the window's first batch.
  pb::Batch make(const Window& window, uint32_t index);
  const Schema& schema() const { return parser_.schema(); }

 private:
  /// Fills `record_` and its labels. Returns what is wrong with the line, if anything is.
  std::optional<std::string> parse(std::string_view line);
  void read_label();
  void watch_for_lost_labels(const Window& window, const Line& line);
  void append(pb::Batch& batch) const;
  [[noreturn]] void fail_at_first_bad_row(const Window& window);

  RowParser parser_;
  size_t kept_columns_;
  LabelCoder coder_;
  LineLocator locator_;
  Labels labels_;
  BadRows bad_rows_;
  Record record_;
  /// NONE if labels are ignored.
  pb::Input::LabelKind label_kind_;
  std::vector<uint32_t> classes_;
  float target_ = 0;
  int usual_ids_ = 0;
  bool seen_labelled_ = false;
  bool seen_unlabelled_ = false;
};

}  // namespace troupe
