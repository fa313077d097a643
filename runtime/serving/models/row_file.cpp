#include "runtime/serving/models/row_file.hpp"

#include "runtime/host/pacing.hpp"

namespace troupe {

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

}  // namespace troupe
