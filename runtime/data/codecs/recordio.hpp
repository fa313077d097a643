#pragma once

#include "runtime/data/codecs/recordio_chunk.hpp"
#include "runtime/host/disk.hpp"

namespace troupe {

/// Writes a RecordIO file in the layout of Paddle's Go code.
class RecordIoWriter {
 public:
  static constexpr size_t kMaxRecordBytes = size_t{128} << 20;

  /// Each chunk holds at most `chunk_bytes` of records, unless it holds a single larger record.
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

/// The positions of a RecordIO file's chunks, found by reading only their headers.
class RecordIoIndex {
 public:
  struct Entry {
    uint64_t offset;
    uint64_t first_record;
  };

  /// Throws if a chunk's header is damaged, or the last chunk is cut short.
  RecordIoIndex(Disk& disk, const std::string& path);

  size_t chunks() const { return entries_.size() - 1; }
  uint64_t records() const { return entries_.back().first_record; }
  /// Returns where a chunk starts. The extra entry at index `chunks()` marks the end of the file.
  const Entry& operator[](size_t chunk) const { return entries_.at(chunk); }
  /// Returns the chunk that holds `record`, or `chunks()` if the record is past the end of the
  /// file.
  size_t chunk_of(uint64_t record) const;

 private:
  std::vector<Entry> entries_;
};

/// Reads a range of a RecordIO file record by record, and holds one chunk in memory at a time.
class RecordIoScanner {
 public:
  /// Reads the chunks of `reader` that start before byte `end`, or all of them if there is no
  /// `end`.
  explicit RecordIoScanner(ChunkReader reader, std::optional<uint64_t> end = std::nullopt)
      : reader_(std::move(reader)), end_(end) {}
  /// Reads up to `count` records, starting with record number `first`.
  RecordIoScanner(Disk& disk, const std::string& path, const RecordIoIndex& index, uint64_t first,
                  uint64_t count = UINT64_MAX);

  /// Returns the next record, or nothing at the end. To keep the record beyond the next call, keep
  /// a copy of the pointer that `payload()` returns now.
  std::optional<std::string_view> next();
  const std::shared_ptr<const std::string>& payload() const { return chunk_.payload; }

 private:
  ChunkReader reader_;
  std::optional<uint64_t> end_;
  Chunk chunk_;
  /// The index in `chunk_` of the next record. At the start of a range, before a chunk has been
  /// read, it is the number of records to skip.
  uint64_t next_ = 0;
  uint64_t left_ = UINT64_MAX;
};

}  // namespace troupe
