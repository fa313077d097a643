#include "runtime/data/codecs/archive_reader.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>

#include "runtime/base/error.hpp"
#include "runtime/base/tokens.hpp"

namespace troupe {
namespace {

/// The record that ends a zip file is at most this far from the file's end.
constexpr size_t kTailBytes = size_t{128} << 10;
constexpr uint64_t kMaxPaddingBytes = uint64_t{64} << 20;
constexpr uint64_t kMaxDictionaryBytes = uint64_t{256} << 20;

/// Returns the size of the dictionary that an xz file's first block asks for, or 0 if the header
/// does not say. libarchive sets no limit on it.
uint64_t xz_dictionary_bytes(std::string_view start) {
  constexpr size_t kStreamHeaderBytes = 12;
  if (start.size() <= kStreamHeaderBytes) return 0;
  const size_t size = size_t{4} * static_cast<uint8_t>(start[kStreamHeaderBytes]);
  const std::string_view header = start.substr(kStreamHeaderBytes, size);
  // The header's last filter is always LZMA2, whose id is 0x21 and which has one byte of settings.
  const size_t filter = header.rfind("\x21\x01");
  if (filter == std::string_view::npos || filter + 2 >= header.size()) return 0;
  const unsigned bits = static_cast<uint8_t>(header[filter + 2]) & 63U;
  return uint64_t{2 + bits % 2} << (bits / 2 + 11);
}

/// While it lives, this thread's text is UTF-8. libarchive converts the names of members to the
/// thread's encoding, and drops a name that does not fit.
class Utf8Locale {
 public:
  Utf8Locale() = default;
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { uselocale(before_); }

 private:
  static locale_t utf8() {
    static locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return locale;
  }

  locale_t before_ = uselocale(utf8());
};

}  // namespace

ArchiveReader::ArchiveReader(std::unique_ptr<Lookahead> file, Kind kind, std::string path)
    : file_(std::move(file)),
      kind_(kind),
      path_(std::move(path)),
      archive_(archive_read_new(), archive_read_free) {
  if (!archive_) throw std::bad_alloc();
  if (kind == Kind::kXz && xz_dictionary_bytes(file_->peek(2048)) > kMaxDictionaryBytes) {
    throw Error(
        "{}: the xz file needs a dictionary of more than {} MiB\n  if you trust the file and have "
        "the memory, pass --pipe xzcat",
        path_, kMaxDictionaryBytes >> 20);
  }
  const Utf8Locale utf8;
  ::archive* const library = archive_.get();
  if (kind == Kind::kTar) {
    archive_read_support_format_tar(library);
  } else if (kind == Kind::kZip) {
    archive_read_support_format_zip_streamable(library);
  } else {
    // A filter that is appended undoes one layer. Left to itself, libarchive would undo up to 25.
    archive_read_append_filter(library,
                               kind == Kind::kXz ? ARCHIVE_FILTER_XZ : ARCHIVE_FILTER_BZIP2);
    archive_read_support_format_raw(library);
    archive_read_support_format_empty(library);
  }
  const auto supply = [](::archive* /*library*/, void* self, const void** bytes) -> la_ssize_t {
    auto& reader = *static_cast<ArchiveReader*>(self);
    try {
      const std::string_view block = reader.next_block();
      *bytes = block.data();
      return static_cast<la_ssize_t>(block.size());
    } catch (...) {
      reader.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  };
  // A file whose first block cannot be decoded opens as an empty one, but leaves an error.
  if (archive_read_open(library, this, nullptr, supply, nullptr) != ARCHIVE_OK ||
      archive_error_string(library) != nullptr) {
    fail_as_library_says();
  }
}

std::string_view ArchiveReader::next_block() {
  const std::string_view block = file_->peek(1);
  file_->take(block.size());
  if (tail_.size() > 8 * kTailBytes) tail_.erase(0, tail_.size() - kTailBytes);
  tail_ += block;
  bytes_ += block.size();
  return block;
}

std::optional<ArchiveReader::Member> ArchiveReader::next() {
  const Utf8Locale utf8;
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  if (status == ARCHIVE_EOF) {
    check_end();
    return std::nullopt;
  }
  // A warning is about a member's name or attributes, and not about its content.
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail_as_library_says();
  ++members_;
  is_encrypted_ = archive_entry_is_encrypted(entry) != 0;
  const char* name = archive_entry_pathname(entry);
  return Member{
      name != nullptr ? name : fmt::format("member {}", members_),
      archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr};
}

size_t ArchiveReader::read(std::span<char> out) {
  if (is_encrypted_) {
    throw Error("{}: the archive is encrypted\n  unpack it with its password first", path_);
  }
  const la_ssize_t count = archive_read_data(archive_.get(), out.data(), out.size());
  if (count < 0) fail_as_library_says();
  return static_cast<size_t>(count);
}

void ArchiveReader::check_end() {
  if (failure_) std::rethrow_exception(failure_);
  if (kind_ == Kind::kZip) return check_zip_directory();
  const la_int64_t used = archive_filter_bytes(archive_.get(), -1);
  if (kind_ == Kind::kTar && used == archive_read_header_position(archive_.get()))
    fail("it ends too early");
  // Reading to the very end also makes an outer layer, such as gzip, verify its checksum.
  const size_t unused = std::min(bytes_ - static_cast<uint64_t>(used), tail_.size());
  std::string_view rest = std::string_view(tail_).substr(tail_.size() - unused);
  do {
    if (rest.find_first_not_of('\0') < rest.size() ||
        bytes_ - static_cast<uint64_t>(used) > kMaxPaddingBytes) {
      fail("other bytes follow its end");
    }
    rest = next_block();
  } while (!rest.empty());
}

void ArchiveReader::check_zip_directory() {
  // The directory at the end has one entry for each member, of a few hundred bytes at most.
  const uint64_t limit = bytes_ + kMaxPaddingBytes + members_ * 1024;
  while (!next_block().empty()) {
    if (bytes_ > limit) fail("other bytes follow its end");
  }
  constexpr size_t kEndRecordBytes = 22;
  const size_t end = tail_.size() < kEndRecordBytes
                         ? std::string::npos
                         : tail_.rfind("PK\5\6", tail_.size() - kEndRecordBytes);
  if (end == std::string::npos) fail("it ends too early");
  const unsigned listed =
      static_cast<uint8_t>(tail_[end + 10]) + 256U * static_cast<uint8_t>(tail_[end + 11]);
  // The count has 16 bits, which are all set if it is given elsewhere.
  if (listed != UINT16_MAX && listed != members_ % 65536)
    fail(fmt::format("it lists {} members, but holds {}", listed, members_));
}

void ArchiveReader::fail(std::string_view why) const {
  throw Error("{}: the {} is truncated or damaged: {}\n  copy or compress it again", path_,
              kind_ == Kind::kTar || kind_ == Kind::kZip ? "archive" : "compressed file", why);
}

void ArchiveReader::fail_as_library_says() const {
  if (failure_) std::rethrow_exception(failure_);
  const char* said = archive_error_string(archive_.get());
  const std::string_view why = said != nullptr ? trim(said) : "it ends too early";
  if (kind_ != Kind::kZip) fail(why);
  // libarchive reports a method that it lacks, such as Windows's Deflate64, just like damage.
  throw Error(
      "{}: the archive is truncated or damaged, or uses a method that troupe cannot read: {}\n  "
      "if unzip can read it, pass --pipe 'unzip -p \"$TROUPE_FILE\"'",
      path_, why);
}

}  // namespace troupe
