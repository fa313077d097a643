#include "runtime/data/codecs/archive_members.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/tokens.hpp"
#include "runtime/data/codecs/file_names.hpp"
#include "runtime/data/codecs/recordio_chunk.hpp"
#include "runtime/data/codecs/text_encoding.hpp"

namespace troupe {
namespace {

constexpr uint64_t kMaxMembersWithoutData = 100'000;

/// What the start of a member shows about how it is written.
struct MemberStart {
  enum class Kind { kText, kRecordIo, kOther };

  MemberStart(std::string member, Lookahead& content, const std::string& path)
      : name(std::move(member)), encoding(wide_encoding_of(content)) {
    constexpr size_t kBytes = 65536;
    std::string_view bytes = content.peek(kBytes).substr(0, kBytes);
    if (bytes.starts_with(kRecordIoMagic)) {
      kind = Kind::kRecordIo;
      return;
    }
    if (is_binary_format(bytes) || bytes.starts_with("%PDF-") ||
        (encoding == nullptr && bytes.substr(0, bytes.find('\n')).find('\0') < bytes.size())) {
      kind = Kind::kOther;
      return;
    }
    // Only a part of the bytes is converted, because their end may cut a character in two.
    const std::string text =
        as_utf8_lines(std::make_unique<JoinedSource>(encoding == nullptr || bytes.size() < kBytes
                                                         ? std::string(bytes)
                                                         : whole_characters(bytes)),
                      path)
            ->read_up_to(kBytes);
    std::string_view line = text;
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    line = trim(line);
    first_line = trim(line.substr(0, line.find('\n')));
    ends_lines_with_return = encoding == nullptr && has_carriage_return_lines(content);
  }

  /// Returns wide text without its last unit, if that is the first half of a UTF-16 pair.
  std::string whole_characters(std::string_view bytes) const {
    const size_t high_byte = bytes.size() - (encoding->newline.front() == 0 ? 2 : 1);
    const bool is_half =
        encoding->mark.size() == 2 && (static_cast<uint8_t>(bytes[high_byte]) & 0xfcU) == 0xd8;
    return std::string(bytes.substr(0, bytes.size() - (is_half ? 2 : 0)));
  }

  std::string name;
  const WideEncoding* encoding;
  Kind kind = Kind::kText;
  bool ends_lines_with_return = false;
  std::string first_line;
};

/// Returns the reason why `later` cannot continue the input that `first` began, or "" if it can.
std::string why_apart(const MemberStart& first, const MemberStart& later, Headers headers) {
  if (first.kind != later.kind || first.kind == MemberStart::Kind::kOther) {
    return fmt::format("{} is not text",
                       quote(later.kind == MemberStart::Kind::kText ? first.name : later.name));
  }
  if (first.encoding != later.encoding) return "their text has different encodings";
  if (later.ends_lines_with_return && !first.ends_lines_with_return)
    return "their lines end in different ways";
  if (headers == Headers::kNone || first.first_line == later.first_line ||
      (first.first_line.starts_with('{') && later.first_line.starts_with('{'))) {
    return "";
  }
  return fmt::format("one starts with {}, and the other with {}", quote(first.first_line),
                     quote(later.first_line));
}

class JoinedMembers final : public Source {
 public:
  JoinedMembers(std::unique_ptr<ArchiveReader> archive, std::string path, Headers headers,
                UnpackMember unpack)
      : archive_(std::move(archive)),
        path_(std::move(path)),
        headers_(headers),
        unpack_(std::move(unpack)) {}

  /// Fills `out` across members. So if the first member is a small file that is not data, the user
  /// hears that the members differ, and not that its rows are bad.
  size_t read(std::span<char> out) override {
    size_t filled = 0;
    while (archive_ && filled < out.size()) {
      const size_t count = member_ ? member_->read(out.subspan(filled)) : 0;
      filled += count;
      const size_t kept = std::min<size_t>(count, 4);
      last_bytes_.append(out.data() + filled - kept, kept).erase(0, kept);
      if (count == 0) open_next_member();
    }
    return filled;
  }

 private:
  /// Sets `member_` to the next member that has data, or resets `archive_` if there is none.
  void open_next_member() {
    member_.reset();
    while (const auto member = archive_->next()) {
      refuse_spreadsheet(member->name);
      if (member->is_file && is_data_member(member->name) && open(member->name)) return;
      if (++without_data_ > kMaxMembersWithoutData) {
        throw Error(
            "{}: more than {} members of the archive are empty or are not data\n  unpack the "
            "files that you need",
            path_, kMaxMembersWithoutData);
      }
    }
    if (!first_) throw Error("{}: the archive holds no data files, or only empty ones", path_);
    archive_.reset();
  }

  /// Starts to read the archive's current member. Returns false if it is empty.
  bool open(const std::string& name) {
    const std::string where = fmt::format("{}, member {}", path_, quote(name));
    auto content =
        std::make_unique<Lookahead>(unpack_(std::make_unique<Lookahead>(*archive_), where));
    if (content->peek(1).empty()) return false;
    const MemberStart start(name, *content, where);
    std::string separator;
    if (!first_) {
      first_ = start;
    } else if (const std::string why = why_apart(*first_, start, headers_); !why.empty()) {
      throw Error(
          "{}: the members {} and {} cannot be one input, because {}\n  unpack the archive, or "
          "choose a member with --pipe '{} \"$TROUPE_FILE\" MEMBER'",
          path_, quote(first_->name), quote(name), why,
          archive_->kind() == ArchiveReader::Kind::kZip ? "unzip -p" : "tar -xOf");
    } else if (start.kind == MemberStart::Kind::kText) {
      const std::string_view newline = start.encoding != nullptr ? start.encoding->newline : "\n";
      if (!last_bytes_.ends_with(newline)) separator = newline;
    }
    member_ = std::make_unique<JoinedSource>(separator, std::move(content));
    return true;
  }

  /// The files of Excel and LibreOffice are zip archives of XML, which would be read as words.
  void refuse_spreadsheet(std::string_view name) const {
    if (archive_->kind() != ArchiveReader::Kind::kZip) return;
    if (name == "[Content_Types].xml" || name == "mimetype" || name == "docProps/app.xml" ||
        (name.starts_with("xl/") && name.ends_with(".xml"))) {
      throw Error("{}: the file is a spreadsheet or another office document\n  save it as CSV",
                  path_);
    }
  }

  std::unique_ptr<ArchiveReader> archive_;
  std::string path_;
  Headers headers_;
  UnpackMember unpack_;
  std::optional<MemberStart> first_;
  std::unique_ptr<Source> member_;
  /// The last four bytes that were returned, which show whether a line has ended.
  std::string last_bytes_ = std::string(4, ' ');
  uint64_t without_data_ = 0;
};

}  // namespace

std::unique_ptr<Source> join_members(std::unique_ptr<ArchiveReader> archive, std::string path,
                                     Headers headers, UnpackMember unpack) {
  return std::make_unique<JoinedMembers>(std::move(archive), std::move(path), headers,
                                         std::move(unpack));
}

}  // namespace troupe
