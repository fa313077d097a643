#include "runtime/serving/models/row_file.hpp"

#include "runtime/base/prefetch.hpp"
#include "runtime/host/pacing.hpp"

namespace troupe {
namespace {

/// Returns the range of rows that a bucket's entry gives. It lies in the section, whatever has
/// happened to the file.
std::pair<uint32_t, uint32_t> rows_of_bucket(const RowSection& section, const char* entry) {
  const uint32_t end = std::min(load_number<uint32_t>({entry + 4, 4}), section.rows);
  return {std::min(load_number<uint32_t>({entry, 4}), end), end};
}

uint64_t entry_of_key(const RowSection& section, uint64_t key) {
  return section.entry_at(section.bucket_of(section_hash(key)));
}

}  // namespace

RowFile::RowFile(Source& source, std::string path, const pb::SavedPartition& partition)
    : path_(std::move(path)), is_verified_(false) {
  try {
    checked_bytes_ = IndexedLayout(partition).checked_bytes;
    file_ = std::make_unique<MappedFile>(source, partition.bytes());
  } catch (const Error& error) {
    throw Error("{}: the file cannot be used: {}", path_, error.what());
  }
  revision_ = file_->revision();
  checksums_ = file_->bytes().substr(checked_bytes_);
  if (stable_hash(checksums_) != partition.indexed().list_checksum()) fail("its checksum is wrong");
  verified_blocks_ = std::vector<std::atomic<bool>>(checksums_.size() / sizeof(uint64_t));
}

void RowFile::fail(std::string_view why) const {
  throw Error("{}: the file is damaged: {}{}", path_, why, kRestoreModel);
}

void RowFile::verify(uint64_t offset, size_t size) const {
  constexpr size_t kBlock = IndexedLayout::kBlockBytes;
  for (size_t block = offset / kBlock; size > 0 && block * kBlock < offset + size; ++block) {
    if (verified_blocks_[block]) continue;
    const auto bytes = file_->bytes().substr(0, checked_bytes_).substr(block * kBlock, kBlock);
    if (stable_hash(bytes) != load_number<uint64_t>({&checksums_[block * 8], 8})) {
      has_wrong_block_ = true;
      require_whole();
      fail("its checksum is wrong");
    }
    verified_blocks_[block] = true;
  }
}

void RowFile::verify_all() const {
  for (size_t block = 0; block < verified_blocks_.size(); ++block) {
    verify(block * IndexedLayout::kBlockBytes, 1);
    Pacing::poll();
  }
  is_verified_ = true;
}

void RowFile::require_whole() const {
  if (file_->is_cut()) fail("it was cut short while it was in use");
}

void RowFile::recheck() const {
  if (const uint64_t now = file_->revision(); revision_.exchange(now) != now) {
    is_verified_ = false;
    has_wrong_block_ = false;
    for (std::atomic<bool>& block : verified_blocks_) block = false;
    verify_all();
  }
  require_whole();
  if (has_wrong_block_) fail("its checksum is wrong");
}

const char* RowFile::find(const RowSection& section, uint64_t key) const {
  const auto [first, end] =
      rows_of_bucket(section, read(entry_of_key(section, key), 2 * sizeof(uint32_t)));
  const char* record = read(section.record_at(first), (end - first) * section.record_bytes);
  for (uint32_t row = first; row < end; ++row, record += section.record_bytes) {
    if (key_of_record(record) == key) return record;
  }
  return nullptr;
}

void RowFile::expect_entry(const RowSection& section, uint64_t key) const {
  prefetch(file_->bytes().data() + entry_of_key(section, key));
}

void RowFile::expect_records(const RowSection& section, uint64_t key) const {
  constexpr uint64_t kLine = 64;
  const char* bytes = file_->bytes().data();
  const auto [first, end] = rows_of_bucket(section, bytes + entry_of_key(section, key));
  const uint64_t start = section.record_at(first);
  const uint64_t stop = std::min(section.record_at(end), start + 4 * kLine);
  for (uint64_t at = start / kLine * kLine; at < stop; at += kLine) prefetch(bytes + at);
}

}  // namespace troupe
