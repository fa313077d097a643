#pragma once

#include <optional>
#include <stop_token>

#include "messages/wire.pb.h"
#include "runtime/data/codecs/line_reader.hpp"
#include "runtime/data/codecs/recordio.hpp"
#include "runtime/data/formats/row_parser.hpp"
#include "runtime/host/host.hpp"

namespace troupe {

/// Reads one task: opens, decompresses, pipes, and finds the records of text or of RecordIO. Not
/// thread-safe.
class TaskReader {
 public:
  TaskReader(const Host& host, const pb::Input& input, pb::Task task, Labels labels,
             Batching batching, std::stop_token stop = {});

  /// Empty at the end of the task. The last window comes only once the file or the pipe command is
  /// known to have ended well.
  std::optional<Window> next();

  /// In place of that: one record, which lives until the next call.
  std::optional<Line> next_record();
  /// These are for the last record.
  const Origin& origin() const { return origin_; }
  RowParser& parser() { return parser_; }
  uint32_t text_bytes(const Line& line) const;
  /// How much of the file has been read since the last call.
  uint64_t take_file_bytes() { return std::exchange(*unbooked_bytes_, 0); }

 private:
  std::unique_ptr<Source> open(const Host& host, const pb::Input& input);
  std::optional<std::string_view> next_text();
  std::optional<Line> next_line();
  std::optional<Line> next_of_chunks();
  std::string_view complete(std::string_view line);

  pb::Task task_;
  std::stop_token stop_;
  RowParser parser_;
  bool wants_header_;
  size_t record_bytes_;
  Origin origin_;
  WindowMaker windows_;
  /// For text, one byte early, to see whether a line starts at the task's first byte.
  uint64_t start_;
  std::shared_ptr<uint64_t> unbooked_bytes_ = std::make_shared<uint64_t>(0);
  /// One of these is set.
  std::optional<LineReader> lines_;
  std::optional<RecordIoScanner> chunks_;
  uint64_t number_;
};

/// A window of up to so many of the first records. Empty if there are none.
std::optional<Window> first_records(const Host& host, const pb::Input& input, const pb::Task& task,
                                    size_t count = 1);

}  // namespace troupe
