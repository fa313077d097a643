#pragma once

// This folder writes data files: `troupe convert` rewrites parsed records as RecordIO or MultiSlot,
// and `troupe generate` makes synthetic click logs. The output depends only on the input, the
// options and the seed.

#include "runtime/data/codecs/recordio.hpp"
#include "runtime/data/formats/row_parser.hpp"

namespace troupe {

/// Writes parsed records in another format, one file after another. Not thread-safe.
class Converter {
 public:
  virtual ~Converter() = default;

  virtual void begin_file(std::unique_ptr<Sink> file) = 0;
  /// Writes one record. `text_bytes` is the size of the line that it came from. Throws if the
  /// output format cannot represent the record.
  virtual void write(const Record& record, uint32_t text_bytes) = 0;
  virtual void end_file() = 0;
};

/// Returns a converter that writes packed records to RecordIO files, with at most `chunk_records`
/// in a chunk. `input` must have been scanned.
std::unique_ptr<Converter> to_recordio(const pb::Input& input, Compressor compressor,
                                       uint32_t chunk_records);
/// Returns a converter that writes MultiSlot text. `input` must have been scanned.
std::unique_ptr<Converter> to_multislot(const pb::Input& input);
/// Returns the feed description for the files that `to_multislot` writes.
pb::DataFeedDesc multislot_feed(const pb::Input& input);

}  // namespace troupe
