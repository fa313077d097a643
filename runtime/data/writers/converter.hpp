#pragma once

#include "runtime/data/codecs/recordio.hpp"
#include "runtime/data/formats/row_parser.hpp"

namespace troupe {

/// Writes parsed records in another form, one file after another. Not thread-safe.
class Converter {
 public:
  virtual ~Converter() = default;

  virtual void begin_file(std::unique_ptr<Sink> file) = 0;
  /// Throws if that form cannot hold the record.
  virtual void write(const Record& record, uint32_t text_bytes) = 0;
  virtual void end_file() = 0;
};

/// The inputs must be scanned.
std::unique_ptr<Converter> to_recordio(const pb::Input& input, Compressor compressor,
                                       uint32_t chunk_records);
std::unique_ptr<Converter> to_multislot(const pb::Input& input);
/// Describes what that writes.
pb::DataFeedDesc multislot_feed(const pb::Input& input);

}  // namespace troupe
