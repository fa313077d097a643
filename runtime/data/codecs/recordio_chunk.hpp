#pragma once

// A RecordIO file is a series of chunks. This file reads them in two layouts: that of Paddle's Go
// code, and that of Paddle Fluid.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/host/stream.hpp"

namespace troupe {

inline constexpr std::string_view kRecordIoMagic = "\x04\x03\x02\x01";
/// The size limit of a chunk, both as it is stored and after decompression.
inline constexpr size_t kMaxRecordIoChunkBytes = size_t{256} << 20;

enum class Compressor : uint32_t { kNone, kSnappy, kGzip };

struct ChunkHead {
  static constexpr size_t kBytes = 20;

  /// Whether the chunk has Fluid's layout instead of the Go layout.
  bool fluid;
  uint32_t checksum;
  Compressor compressor;
  uint32_t stored_bytes;
  uint32_t records;
};

struct Chunk {
  std::shared_ptr<const std::string> payload;
  /// The chunk's records, which point into `payload`.
  std::vector<std::string_view> records;
};

/// Reads chunks one after another. A damaged chunk throws an Error that gives the file and the
/// chunk's byte offset.
class ChunkReader {
 public:
  /// `source` must be positioned at byte `offset` of the file.
  ChunkReader(std::unique_ptr<Source> source, std::string path, uint64_t offset)
      : source_(std::move(source)), path_(std::move(path)), offset_(offset) {}

  /// Returns the next chunk, or nothing at the end of the file.
  std::optional<Chunk> next();
  /// Reads only the header of the next chunk. The caller cannot read anything more afterwards.
  std::optional<ChunkHead> next_head();
  /// The byte offset of the next chunk in the file.
  uint64_t offset() const { return offset_; }
  [[noreturn]] void fail(std::string_view why) const;

 private:
  std::unique_ptr<Source> source_;
  std::string path_;
  uint64_t offset_;
};

/// Returns a complete chunk in the Go layout. In `payload`, each record follows its length.
std::string encode_chunk(std::string_view payload, uint32_t records, Compressor compressor);

}  // namespace troupe
