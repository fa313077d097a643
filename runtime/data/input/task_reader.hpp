#pragma once

// This folder finds a job's data files, cuts them into tasks, and reads each task into windows and
// then into batches. A task's boundaries and a batch's records depend on the files and the
// settings, never on timing, so lost work can simply be read again. When a file is cut into several
// tasks, each line belongs to the task in which it starts.

#include <functional>
#include <optional>
#include <stop_token>

#include "messages/wire.pb.h"
#include "runtime/data/codecs/line_reader.hpp"
#include "runtime/data/codecs/recordio.hpp"
#include "runtime/data/formats/row_parser.hpp"
#include "runtime/data/input/row_joiner.hpp"
#include "runtime/host/host.hpp"

namespace troupe {

class ParquetRows;
class StreamWatch;

/// Lets the records of a stream be used as they come. Whenever `watch` says that the writer has
/// paused, the reader gives `take` the records that it has, before it waits for more. So these
/// windows do depend on timing, and they are not for training.
struct EarlyWindows {
  StreamWatch& watch;
  std::function<void(const Window&)> take;
};

/// Reads one task. It opens the file, decompresses it, runs it through the pipe command, and finds
/// the records in the text, RecordIO or Parquet that results. It does not parse them. Not
/// thread-safe.
class TaskReader {
 public:
  TaskReader(const Host& host, const pb::Input& input, pb::Task task, Labels labels,
             Batching batching, std::stop_token stop = {}, const EarlyWindows* early = nullptr);

  /// Returns the next window, or nothing at the end of the task. An incomplete last window is
  /// returned only once the file or the pipe command is known to have ended without an error.
  std::optional<Window> next();

  /// Returns the next record, or nothing at the end of the task. The record is valid until the next
  /// call. A caller uses either `next_record` or `next`, not both.
  std::optional<Line> next_record();
  /// The origin of the record that was read last.
  const Origin& origin() const { return origin_; }
  /// A parser that is set up for the record that was read last.
  RowParser& parser() { return parser_; }
  /// Returns the size of a record as text, even if the record is packed.
  uint32_t text_bytes(const Line& line) const;
  /// Returns how many bytes of the file have been read since the last call.
  uint64_t take_file_bytes();

 private:
  std::unique_ptr<Source> open(const Host& host, const pb::Input& input);
  void start_parquet(const Host& host, const pb::Input& input, Source* content);
  void start_text(const pb::Input& input, std::unique_ptr<Source> source);
  /// Returns the first lines of a table, and the size of the part that is whole lines.
  std::pair<std::string, size_t> take_first_lines(const pb::Input& input,
                                                  std::unique_ptr<Source>& source);
  void hand_over_if_paused();
  /// Finds the layout of a table in `start`, and returns how many of its bytes come before the
  /// rows.
  size_t read_layout(const pb::Input& input, std::string_view start);
  std::optional<std::string_view> next_text();
  std::optional<Line> next_line();
  std::optional<Line> next_of_chunks();
  std::optional<Line> next_of_parquet();
  /// Takes a file's first record as its header. Returns false if it is a row after all.
  bool take_header(std::string_view line);
  /// Throws unless the input can be read from `what`, which holds a table.
  void require_table_format(std::string_view what) const;

  pb::Task task_;
  std::stop_token stop_;
  /// Null unless records are used as they come. A reader that has it must not be moved.
  const EarlyWindows* early_;
  Labels labels_;
  RowParser parser_;
  bool wants_header_;
  size_t record_bytes_;
  Origin origin_;
  WindowMaker windows_;
  /// The byte offset at which reading starts. For text it is one byte before the task, to see
  /// whether a line starts at the task's first byte.
  uint64_t start_;
  std::shared_ptr<uint64_t> unreported_bytes_ = std::make_shared<uint64_t>(0);
  /// Exactly one of `lines_`, `chunks_` and `parquet_` is set.
  std::optional<LineReader> lines_;
  std::optional<RecordIoScanner> chunks_;
  std::shared_ptr<ParquetRows> parquet_;
  std::optional<RowJoiner> joiner_;
  /// How much of a Parquet task's size `take_file_bytes` has reported.
  uint64_t reported_bytes_ = 0;
  uint64_t number_;
};

/// Returns a window of the task's first records, at most `count` of them, or nothing if it has
/// none.
std::optional<Window> first_records(const Host& host, const pb::Input& input, const pb::Task& task,
                                    size_t count = 1);

}  // namespace troupe
