#include "runtime/data/codecs/decompress.hpp"

#include <array>

#include "runtime/base/error.hpp"
#include "runtime/data/codecs/archive_members.hpp"
#include "runtime/data/codecs/gzip_zstd.hpp"
#include "runtime/data/codecs/text_encoding.hpp"

namespace troupe {
namespace {

using namespace std::string_view_literals;

/// A compressed file in a tar.gz in a zip file has four layers. An archive can also be made to hold
/// itself.
constexpr int kMaxLayers = 5;

bool is_gzip(std::string_view start) { return start.starts_with("\x1f\x8b"sv); }

/// Whether `start` begins with zstd's magic number, or with the skippable frame that pzstd writes
/// first.
bool is_zstd(std::string_view start) {
  return start.starts_with("\x28\xb5\x2f\xfd"sv) || start.starts_with("\x50\x2a\x4d\x18"sv);
}

/// Whether `start` is bzip2's name and level, and then the mark of a block or of an empty stream.
bool is_bzip2(std::string_view start) {
  if (start.size() < 10 || !start.starts_with("BZh")) return false;
  return start.substr(4, 6) == "1AY&SY" || start.substr(4, 6) == "\x17\x72\x45\x38\x50\x90";
}

constexpr size_t kTarMagicOffset = 257;
constexpr size_t kMagicBytes = kTarMagicOffset + 8;

bool is_tar(std::string_view start) {
  if (start.size() < kMagicBytes || is_binary_format(start)) return false;
  const std::string_view magic = start.substr(kTarMagicOffset);
  return magic.starts_with("ustar\0"sv) || magic.starts_with("ustar  \0"sv);
}

std::optional<ArchiveReader::Kind> archive_kind(std::string_view start) {
  if (is_bzip2(start)) return ArchiveReader::Kind::kBzip2;
  if (start.starts_with("\xfd\x37zXZ\0"sv)) return ArchiveReader::Kind::kXz;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return ArchiveReader::Kind::kZip;
  if (is_tar(start)) return ArchiveReader::Kind::kTar;
  return std::nullopt;
}

/// Throws if the file is packed in a way that needs a pipe command. Its bytes would otherwise be
/// read as words.
void refuse_other_packing(std::string_view start, const std::string& path) {
  struct Packing {
    std::string_view magic, name, command;
  };
  static constexpr std::array kPackings{
      Packing{"7z\xbc\xaf\x27\x1c", "7-Zip", R"(7z e -so "$TROUPE_FILE")"},
      Packing{"Rar!\x1a\x07", "RAR", R"(unrar p -inul "$TROUPE_FILE")"},
      Packing{"\x04\x22\x4d\x18", "lz4", "lz4 -dc"}, Packing{"\x1f\x9d", "compress", "gzip -dc"}};
  for (const Packing& packing : kPackings) {
    if (!start.starts_with(packing.magic)) continue;
    throw Error("{}: the file is packed with {}\n  pass --pipe '{}'", path, packing.name,
                packing.command);
  }
}

/// The content of a bzip2 or xz file.
class OnlyMember final : public Source {
 public:
  explicit OnlyMember(std::unique_ptr<ArchiveReader> archive)
      : archive_(std::move(archive)), has_more_(archive_->next().has_value()) {}

  size_t read(std::span<char> out) override {
    if (!has_more_) return 0;
    const size_t count = archive_->read(out);
    if (count == 0) has_more_ = archive_->next().has_value();
    return count;
  }

 private:
  std::unique_ptr<ArchiveReader> archive_;
  bool has_more_;
};

/// Undoes all the packing of a file that has come out of `layers` layers already.
std::unique_ptr<Source> undo_layers(std::unique_ptr<Source> source, const std::string& path,
                                    Headers headers, int layers) {
  for (;; ++layers) {
    auto file = std::make_unique<Lookahead>(std::move(source));
    const std::string_view start = file->peek_until("\n", kMagicBytes);
    const auto kind = archive_kind(start);
    if (!kind && !is_compressed(start)) {
      refuse_other_packing(start, path);
      return file;
    }
    if (layers == kMaxLayers) {
      throw Error("{}: the file is packed in more than {} layers\n  if you trust it, unpack it",
                  path, kMaxLayers);
    }
    if (is_compressed(start)) {
      source = (is_gzip(start) ? decode_gzip : decode_zstd)(std::move(file), path);
      continue;
    }
    auto archive = std::make_unique<ArchiveReader>(std::move(file), *kind, path);
    if (kind == ArchiveReader::Kind::kTar || kind == ArchiveReader::Kind::kZip) {
      return join_members(std::move(archive), path, headers,
                          [=](std::unique_ptr<Source> member, const std::string& name) {
                            return undo_layers(std::move(member), name, headers, layers + 1);
                          });
    }
    source = std::make_unique<OnlyMember>(std::move(archive));
  }
}

}  // namespace

bool is_compressed(std::string_view start) { return is_gzip(start) || is_zstd(start); }

std::unique_ptr<Source> decompress(std::unique_ptr<Source> file, const std::string& path,
                                   Headers headers) {
  return undo_layers(std::move(file), path, headers, 0);
}

std::unique_ptr<Source> decompress_for_pipe(std::unique_ptr<Source> file, const std::string& path) {
  auto bytes = std::make_unique<Lookahead>(std::move(file));
  const std::string_view start = bytes->peek_until("\n", 4);
  if (is_gzip(start)) return decode_gzip(std::move(bytes), path);
  if (is_zstd(start)) return decode_zstd(std::move(bytes), path);
  return bytes;
}

bool can_be_read_from_middle(Source& file) {
  Lookahead bytes(file);
  const std::string_view start = bytes.peek_until("\n", kMagicBytes);
  return !is_compressed(start) && !archive_kind(start) && wide_encoding_of(bytes) == nullptr &&
         !has_carriage_return_lines(bytes);
}

}  // namespace troupe
