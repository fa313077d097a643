#pragma once

#include <memory>
#include <optional>
#include <string>

#include "messages/job.pb.h"
#include "runtime/data/formats/csv_splitter.hpp"
#include "runtime/host/disk.hpp"

namespace troupe {

/// Whether `line`, the first of some text, is a header and not a record. An input with no format is
/// taken to be a table.
bool is_header_line(const pb::Input& input, std::string_view line);

/// Cuts endless text, such as stdin, into files that a stream can train on. Each file holds whole
/// records, and starts with the text's header if that has one. Not thread-safe.
class Spool {
 public:
  /// Makes and locks `folder`, and seals the records that a killed process has left there. The
  /// files are numbered from `first_number`, which must exceed every number that was used before.
  Spool(Disk& disk, std::string folder, pb::Input input, uint64_t first_number);

  /// Takes more text. The records that it completes are written at once, to a hidden file.
  void add(std::string_view text);
  /// Gives the hidden file a name under which the job finds it, unless it has no records.
  void seal();
  /// Seals what is left, even without its newline, and tells the job that nothing more will come.
  void end();
  /// Tells the job that nothing more will come, and leaves out a record that is incomplete.
  void abandon();

  uint64_t unsealed_bytes() const { return unsealed_bytes_; }
  /// Returns the size of the files that the job has not deleted yet.
  uint64_t stored_bytes() const;

 private:
  void seal_leftovers();
  /// Finds from the first line how records end, and takes the header. Returns false if that needs
  /// more text.
  bool read_start();
  /// Returns where the pending record that begins at `start` ends, or nothing if it is incomplete.
  std::optional<size_t> end_of_record(size_t start);
  void write_pending(size_t bytes);

  Disk& disk_;
  std::string folder_;
  pb::Input input_;
  uint64_t next_number_;
  std::shared_ptr<void> claim_;
  bool has_read_start_ = false;
  std::string header_;
  /// This is set if a quoted cell may hold a line break.
  std::optional<CsvSplitter> csv_;
  std::string pending_;
  std::unique_ptr<Sink> unsealed_;
  uint64_t unsealed_bytes_ = 0;
};

}  // namespace troupe
