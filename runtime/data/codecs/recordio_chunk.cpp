#include "runtime/data/codecs/recordio_chunk.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <isa-l/crc.h>

#include <array>

#include "runtime/base/error.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/data/codecs/decompress.hpp"
#include "runtime/data/codecs/gzip_zstd.hpp"
#include "runtime/data/codecs/snappy_frames.hpp"

namespace troupe {
namespace {

uint32_t crc_of(std::string_view bytes) {
  return crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

std::string unpack_chunk(const ChunkHead& head, std::string stored) {
  if (head.compressor == Compressor::kNone) return stored;
  if (head.compressor == Compressor::kSnappy) {
    return (head.fluid ? unframe_snappystream : unframe_snappy)(stored, kMaxRecordIoChunkBytes);
  }
  if (!is_compressed(stored)) throw Error("its data is not a gzip stream");
  // Only one layer is undone, because a payload may happen to start like a packed file.
  auto packed = std::make_unique<Lookahead>(std::make_unique<JoinedSource>(std::move(stored)));
  std::string payload =
      decode_gzip(std::move(packed), "gzip")->read_up_to(kMaxRecordIoChunkBytes + 1);
  if (payload.size() <= kMaxRecordIoChunkBytes) return payload;
  throw Error("it unpacks to more than {} MiB", kMaxRecordIoChunkBytes >> 20);
}

std::string gzip_of(std::string_view bytes) {
  namespace io = google::protobuf::io;
  std::string packed;
  io::StringOutputStream target(&packed);
  io::GzipOutputStream gzip(&target);
  io::CodedOutputStream(&gzip).WriteRaw(bytes.data(), static_cast<int>(bytes.size()));
  gzip.Close();
  return packed;
}

}  // namespace

void ChunkReader::fail(std::string_view why) const {
  throw Error(
      "{}: the RecordIO chunk at byte {} cannot be read: {}\n  copy or write the file again", path_,
      offset_, why);
}

std::optional<ChunkHead> ChunkReader::next_head() {
  const std::string bytes = source_->read_up_to(ChunkHead::kBytes);
  if (bytes.empty()) return std::nullopt;
  if (bytes.size() < ChunkHead::kBytes) fail("the file ends in its header");
  if (!bytes.starts_with(kRecordIoMagic)) fail("it lacks the magic number");
  const auto word = [&](size_t i) { return load_number<uint32_t>(bytes.substr(4 * i)); };
  // The fourth word tells the layouts apart. In Fluid's it is the compressor, and in the Go layout
  // it is the stored size, which is never below 4.
  const ChunkHead head = word(3) < 4
                             ? ChunkHead{true, word(2), Compressor{word(3)}, word(4), word(1)}
                             : ChunkHead{false, word(1), Compressor{word(2)}, word(3), word(4)};
  if (head.compressor > Compressor::kGzip) fail("its compressor is unknown");
  if (head.stored_bytes > kMaxRecordIoChunkBytes) {
    fail(fmt::format("it has more than {} MiB", kMaxRecordIoChunkBytes >> 20));
  }
  return head;
}

std::optional<Chunk> ChunkReader::next() {
  const auto head = next_head();
  if (!head) return std::nullopt;
  std::string stored = source_->read_up_to(head->stored_bytes);
  if (stored.size() < head->stored_bytes) fail("the file ends in the middle of it");
  if (crc_of(stored) != head->checksum) fail("its checksum is wrong");
  Chunk chunk;
  try {
    chunk.payload = std::make_shared<std::string>(unpack_chunk(*head, std::move(stored)));
    for (ByteCursor rest(*chunk.payload); !rest.empty();) chunk.records.push_back(rest.sized());
  } catch (const Error& error) {
    const std::string why = error.what();
    fail(why.substr(0, why.find('\n')));
  }
  if (chunk.records.size() != head->records) {
    fail(fmt::format("it announces {} records, and has {}", head->records, chunk.records.size()));
  }
  offset_ += ChunkHead::kBytes + head->stored_bytes;
  return chunk;
}

std::string encode_chunk(std::string_view payload, uint32_t records, Compressor compressor) {
  const std::string stored = compressor == Compressor::kSnappy ? frame_snappy(payload)
                             : compressor == Compressor::kGzip ? gzip_of(payload)
                                                               : std::string(payload);
  std::string chunk(kRecordIoMagic);
  append_number(chunk, crc_of(stored));
  append_number(chunk, compressor);
  append_number(chunk, static_cast<uint32_t>(stored.size()));
  append_number(chunk, records);
  return chunk + stored;
}

}  // namespace troupe
