#include "runtime/data/codecs/recordio.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/little_endian.hpp"

namespace troupe {
namespace {

ChunkReader chunks_from(Disk& disk, const std::string& path, uint64_t offset) {
  return {disk.open(path, offset), path, offset};
}

}  // namespace

bool RecordIoWriter::starts_chunk(size_t bytes) const {
  const size_t lengths = sizeof(uint32_t) * records_;
  return records_ == 0 || payload_.size() - lengths + bytes > chunk_bytes_ ||
         payload_.size() + bytes > kMaxRecordBytes;
}

void RecordIoWriter::write(std::string_view record) {
  if (record.size() > kMaxRecordBytes) {
    throw Error("a record has more than {} MiB", kMaxRecordBytes >> 20);
  }
  if (starts_chunk(record.size())) end_chunk();
  append_sized(payload_, record);
  ++records_;
}

void RecordIoWriter::end_chunk() {
  if (records_ > 0) file_->write(encode_chunk(payload_, std::exchange(records_, 0), compressor_));
  payload_.clear();
}

void RecordIoWriter::finish() {
  end_chunk();
  file_->sync();
}

RecordIoIndex::RecordIoIndex(Disk& disk, const std::string& path) : entries_{{0, 0}} {
  while (true) {
    const Entry last = entries_.back();
    ChunkReader reader = chunks_from(disk, path, last.offset);
    const auto head = reader.next_head();
    if (!head) return;
    entries_.push_back(
        {last.offset + ChunkHead::kBytes + head->stored_bytes, last.first_record + head->records});
    const auto file = disk.info(path);
    if (!file || entries_.back().offset > file->bytes)
      reader.fail("the file ends in the middle of it");
  }
}

size_t RecordIoIndex::chunk_of(uint64_t record) const {
  const auto after = std::ranges::upper_bound(entries_, record, {}, &Entry::first_record);
  return static_cast<size_t>(after - entries_.begin()) - 1;
}

RecordIoScanner::RecordIoScanner(Disk& disk, const std::string& path, const RecordIoIndex& index,
                                 uint64_t first, uint64_t count)
    : reader_(chunks_from(disk, path, index[index.chunk_of(first)].offset)),
      end_(index[index.chunks()].offset),
      next_(first - index[index.chunk_of(first)].first_record),
      left_(count) {}

std::optional<std::string_view> RecordIoScanner::next() {
  if (left_ == 0) return std::nullopt;
  while (next_ >= chunk_.records.size()) {
    if (end_ && reader_.offset() >= *end_) return std::nullopt;
    auto chunk = reader_.next();
    if (!chunk && end_) reader_.fail("the file has become shorter");
    if (!chunk) return std::nullopt;
    next_ -= chunk_.records.size();
    chunk_ = std::move(*chunk);
  }
  --left_;
  return chunk_.records[next_++];
}

}  // namespace troupe
