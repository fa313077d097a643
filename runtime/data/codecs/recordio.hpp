#pragma once

#include "runtime/data/codecs/recordio_chunk.hpp"
#include "runtime/host/disk.hpp"

namespace troupe {

/// Writes the Go layout.
class RecordIoWriter {
 public:
  static constexpr size_t kMaxRecordBytes = size_t{128} << 20;

  /// A chunk has at most `chunk_bytes` of records, or one record.
  RecordIoWriter(std::unique_ptr<Sink> file, Compressor compressor, size_t chunk_bytes)
      : file_(std::move(file)), compressor_(compressor), chunk_bytes_(chunk_bytes) {}

  void write(std::string_view record);
  /// Whether a record of this size would be the first of a chunk.
  bool starts_chunk(size_t bytes) const;
  void end_chunk();
  /// Writes the last chunk, and syncs the file.
  void finish();

 private:
  std::unique_ptr<Sink> file_;
  Compressor compressor_;
  size_t chunk_bytes_;
  std::string payload_;
  uint32_t records_ = 0;
};

/// Where a file's chunks are. Only their heads are read.
class RecordIoIndex {
 public:
  struct Entry {
    uint64_t offset;
    uint64_t first_record;
  };

  /// Throws if a head is damaged, or the last chunk is cut short.
  RecordIoIndex(Disk& disk, const std::string& path);

  size_t chunks() const { return entries_.size() - 1; }
  uint64_t records() const { return entries_.back().first_record; }
  /// Entry `chunks()` is the end of the file.
  const Entry& operator[](size_t chunk) const { return entries_.at(chunk); }
  /// `chunks()` if the record is past the end.
  size_t chunk_of(uint64_t record) const;

 private:
  std::vector<Entry> entries_;
};

/// Gives the records of a range, and holds one chunk at a time.
class RecordIoScanner {
 public:
  /// The chunks that `reader` has before byte `end`.
  explicit RecordIoScanner(ChunkReader reader, std::optional<uint64_t> end = std::nullopt)
      : reader_(std::move(reader)), end_(end) {}
  /// Up to `count` records from number `first`.
  RecordIoScanner(Disk& disk, const std::string& path, const RecordIoIndex& index, uint64_t first,
                  uint64_t count = UINT64_MAX);

  /// It lives as long as `payload()` of this moment does.
  std::optional<std::string_view> next();
  const std::shared_ptr<const std::string>& payload() const { return chunk_.payload; }

 private:
  ChunkReader reader_;
  std::optional<uint64_t> end_;
  Chunk chunk_;
  /// In the chunk, or beyond it at the start of a range.
  uint64_t next_ = 0;
  uint64_t left_ = UINT64_MAX;
};

}  // namespace troupe
