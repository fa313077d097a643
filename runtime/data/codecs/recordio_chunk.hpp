#pragma once

// RecordIO's chunks, in the layout of Paddle's Go code and in Fluid's.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/host/stream.hpp"

namespace troupe {

inline constexpr std::string_view kRecordIoMagic = "\x04\x03\x02\x01";
/// As it is stored, and when it is unpacked.
inline constexpr size_t kMaxRecordIoChunkBytes = size_t{256} << 20;

enum class Compressor : uint32_t { kNone, kSnappy, kGzip };

struct ChunkHead {
  static constexpr size_t kBytes = 20;

  bool fluid;
  uint32_t checksum;
  Compressor compressor;
  uint32_t stored_bytes;
  uint32_t records;
};

struct Chunk {
  std::shared_ptr<const std::string> payload;
  /// They view the payload.
  std::vector<std::string_view> records;
};

/// Reads chunks one after another. Damage is thrown as an Error that names the file and the byte.
class ChunkReader {
 public:
  /// `source` starts at `offset` of the file.
  ChunkReader(std::unique_ptr<Source> source, std::string path, uint64_t offset)
      : source_(std::move(source)), path_(std::move(path)), offset_(offset) {}

  /// Empty at the end of the file.
  std::optional<Chunk> next();
  /// Only the next chunk's head. Nothing can be read after it.
  std::optional<ChunkHead> next_head();
  /// Of the next chunk.
  uint64_t offset() const { return offset_; }
  [[noreturn]] void fail(std::string_view why) const;

 private:
  std::unique_ptr<Source> source_;
  std::string path_;
  uint64_t offset_;
};

/// In the Go layout. `payload` has each record after its length.
std::string encode_chunk(std::string_view payload, uint32_t records, Compressor compressor);

}  // namespace troupe
