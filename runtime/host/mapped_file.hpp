#pragma once

#include <optional>
#include <string>

#include "runtime/host/descriptor.hpp"
#include "runtime/host/stream.hpp"

namespace troupe {

/// A file's bytes, which are mapped into memory, so that processes share them and the kernel reads
/// only those that are used. A small file, or one that has no descriptor, is simply copied.
///
/// Reading a part that someone has cut off the file does not end the process. All the bytes then
/// become zeros, and `is_cut` says so. Any thread may call the const methods.
class MappedFile {
 public:
  /// Files up to this size are copied.
  static constexpr size_t kSmallBytes = size_t{256} << 10;

  explicit MappedFile(std::string bytes) : copy_(std::move(bytes)), bytes_(copy_) {}
  /// Takes the first `size` bytes of a source that has not been read. Throws if it has fewer.
  MappedFile(Source& source, size_t size);
  /// Takes the first `size` bytes of a file that nobody else can change.
  MappedFile(const Descriptor& file, size_t size) { map(file.get(), size); }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }
  bool is_cut() const;
  /// Returns a number that changes when someone writes to the mapped file.
  uint64_t revision() const;
  /// Maps every page now, so that no later read waits for that.
  void touch_pages() const;
  /// Lets the kernel take the pages back. A later read gets them again.
  void release_pages() const;

 private:
  void map(int file, size_t size);

  std::string copy_;
  std::string_view bytes_;
  Descriptor file_;
  /// The mapping's place in the list that the handler of SIGBUS reads. A copy has none.
  std::optional<size_t> slot_;
};

/// Collects bytes that are written once and then read as a MappedFile. Not thread-safe.
class ScratchFile {
 public:
  /// Where the bytes lie, unless they are few. On disk they have a nameless file in $TMPDIR, so the
  /// kernel can take their memory back. If no file can be made there, they lie in memory.
  enum class Place { kMemory, kDisk };

  explicit ScratchFile(Place place) : place_(place) {}

  void write(std::string_view bytes);
  std::unique_ptr<MappedFile> finish();

 private:
  void flush();

  Place place_;
  Descriptor file_;
  std::string buffer_;
  size_t size_ = 0;
};

}  // namespace troupe
