#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "runtime/data/codecs/lookahead.hpp"

struct archive;

namespace troupe {

/// Reads one layer of packing through libarchive, from start to end and without seeking, so that
/// the file may be a stream. As a Source, it gives the content of the current member. Damage throws
/// an Error that names the file.
class ArchiveReader final : public Source {
 public:
  /// A bzip2 or xz file is read as an archive with one member.
  enum class Kind { kBzip2, kXz, kTar, kZip };
  struct Member {
    std::string name;
    /// Whether it is a file, and not a folder or a link.
    bool is_file;
  };

  ArchiveReader(std::unique_ptr<Lookahead> file, Kind kind, std::string path);

  /// Moves to the next member. After the last one it checks that the archive is whole, and returns
  /// nothing.
  std::optional<Member> next();
  size_t read(std::span<char> out) override;

  Kind kind() const { return kind_; }

 private:
  /// Returns the next piece of the file, which is empty at its end, and adds it to `tail_`.
  std::string_view next_block();
  /// Checks what libarchive lets pass: a missing end, a lost member, or data after the end.
  void check_end();
  void check_zip_directory();
  [[noreturn]] void fail(std::string_view why) const;
  [[noreturn]] void fail_as_library_says() const;

  std::unique_ptr<Lookahead> file_;
  Kind kind_;
  std::string path_;
  /// The last bytes that were taken from the file, and the number of all that were.
  std::string tail_;
  uint64_t bytes_ = 0;
  uint64_t members_ = 0;
  bool is_encrypted_ = false;
  /// What reading the file threw. An exception must not pass through the library's C code.
  std::exception_ptr failure_;
  std::unique_ptr<::archive, int (*)(::archive*)> archive_;
};

}  // namespace troupe
