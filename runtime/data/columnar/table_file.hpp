#pragma once

// A table file holds a data frame for as long as a job needs it, since a job reads its data many
// times, and a stream of batches can be read only once. It is a RecordIO file whose first record is
// a packed layout, and whose other records are cell rows.

#include <functional>

#include "messages/job.pb.h"
#include "runtime/data/codecs/recordio.hpp"
#include "runtime/data/columnar/arrow_abi.hpp"

namespace troupe {

class TableFileWriter {
 public:
  TableFileWriter(Disk& disk, const std::string& path, const std::vector<std::string>& names);
  TableFileWriter(Disk& disk, const std::string& path, pb::TableLayout layout);

  /// Adds a row that a CellRowWriter has written, with a cell for each of the names.
  void add(std::string_view row) { file_.write(row); }
  /// Writes the last rows. It does not wait for the disk, because the file is temporary.
  void finish() { file_.end_chunk(); }

 private:
  RecordIoWriter file_;
};

/// Writes all the batches of `stream` to a table file. It calls `check` now and then, which may
/// throw to stop it. The caller releases the stream.
void write_table_file(Disk& disk, const std::string& path, ArrowArrayStream& stream,
                      const std::function<void()>& check);

}  // namespace troupe
