#pragma once

#include <atomic>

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
  /// Returns the record of `key`, or null if the section has none. Throws as `read` does.
  const char* find(const RowSection& section, uint64_t key) const;
  /// These two fetch into the processor's cache what `find` will read. The second should follow the
  /// first after a while.
  void expect_entry(const RowSection& section, uint64_t key) const;
  void expect_records(const RowSection& section, uint64_t key) const;

  /// Throws if the file was cut short while it was read. Call it before trusting what was read.
  void require_whole() const;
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

}  // namespace troupe
