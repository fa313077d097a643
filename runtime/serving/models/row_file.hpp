#pragma once

#include <atomic>

#include "runtime/base/prefetch.hpp"
#include "runtime/host/mapped_file.hpp"
#include "runtime/storage/indexed_file.hpp"

namespace troupe {

/// The bytes that hold some sections of rows. If they are an export's file, each block is verified
/// before it is first used. Thread-safe.
class RowFile {
 public:
  /// Takes bytes that this process has written itself.
  explicit RowFile(std::unique_ptr<MappedFile> bytes) : file_(std::move(bytes)) {}
  /// Maps an export's file. Throws if it is too short, or its list of checksums is damaged.
  RowFile(Source& source, std::string path, const pb::SavedPartition& partition);

  const MappedFile& mapping() const { return *file_; }
  /// Returns some of the bytes. Throws if they are damaged.
  const char* read(uint64_t offset, size_t size) const {
    if (!is_verified_) verify(offset, size);
    return file_->bytes().data() + offset;
  }

  /// Throws if the file was cut short while it was read. Call it before trusting what was read.
  void require_whole() const {
    if (file_->is_cut()) fail("it was cut short while it was in use");
  }
  /// Verifies every block now. Throws if one is damaged.
  void verify_all() const;
  /// Verifies the file again if someone has written to it. Throws if it is known to be damaged.
  void recheck() const;

 private:
  void verify(uint64_t offset, size_t size) const;
  [[noreturn]] void fail(std::string_view why) const;

  std::unique_ptr<MappedFile> file_;
  std::string path_;
  uint64_t checked_bytes_ = 0;
  std::string checksums_;
  mutable std::vector<std::atomic<bool>> verified_blocks_;
  mutable std::atomic<bool> is_verified_ = true;
  mutable std::atomic<bool> has_wrong_block_ = false;
  mutable std::atomic<uint64_t> revision_ = 0;
};

/// Looks for one key in a section, in three steps. Each step asks the processor for the memory that
/// the next will read, so the cache misses of many keys overlap if they take each step together.
/// The steps throw as `RowFile::read` does.
class RowProbe {
 public:
  /// Makes a probe that finds nothing.
  RowProbe() = default;
  RowProbe(const RowFile& file, const RowSection& section, uint64_t key)
      : file_(&file),
        section_(&section),
        key_(key),
        at_(file.read(section.entry_at(section.bucket_of(section_hash(key))), 2 * kEntryBytes)) {
    prefetch(at_);
  }

  void find_bucket() {
    constexpr size_t kLine = 64;
    if (file_ == nullptr) return;
    // The rows lie in the section, whatever has happened to the file.
    const uint32_t end =
        std::min(load_number<uint32_t>({at_ + kEntryBytes, kEntryBytes}), section_->rows);
    const uint32_t first = std::min(load_number<uint32_t>({at_, kEntryBytes}), end);
    bytes_ = (end - first) * section_->record_bytes;
    at_ = file_->read(section_->record_at(first), bytes_);
    for (size_t line = 0; line < 3; ++line) prefetch(at_ + std::min(line * kLine, bytes_));
  }

  /// Returns the key's record, or null if the section has none.
  const char* record() const {
    for (size_t offset = 0; offset < bytes_; offset += section_->record_bytes) {
      if (key_of_record(at_ + offset) == key_) return at_ + offset;
    }
    return nullptr;
  }

 private:
  static constexpr size_t kEntryBytes = sizeof(uint32_t);

  const RowFile* file_ = nullptr;
  const RowSection* section_ = nullptr;
  uint64_t key_ = 0;
  /// The bucket's entry in the directory, and then its first record.
  const char* at_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace troupe
