#include "runtime/data/codecs/text_encoding.hpp"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/data/codecs/recordio_chunk.hpp"

namespace troupe {
namespace {

using namespace std::string_view_literals;

// The mark of UTF-32LE starts with that of UTF-16LE, so it is tried first.
constexpr std::array kWideEncodings{WideEncoding{"UTF-32LE", "\xff\xfe\0\0"sv, "\n\0\0\0"sv},
                                    WideEncoding{"UTF-32BE", "\0\0\xfe\xff"sv, "\0\0\0\n"sv},
                                    WideEncoding{"UTF-16LE", "\xff\xfe"sv, "\n\0"sv},
                                    WideEncoding{"UTF-16BE", "\xfe\xff"sv, "\0\n"sv}};

class WideText final : public Source {
 public:
  WideText(std::unique_ptr<Lookahead> file, const WideEncoding& encoding, std::string path)
      : file_(std::move(file)),
        encoding_(encoding),
        path_(std::move(path)),
        converter_(iconv_open("UTF-8", encoding.name)) {
    if (reinterpret_cast<intptr_t>(converter_) == -1) {
      throw Error("{}: this system's iconv cannot read {} text\n  save the file as UTF-8", path_,
                  encoding.name);
    }
    file_->take(encoding.mark.size());
  }
  WideText(const WideText&) = delete;
  WideText& operator=(const WideText&) = delete;
  ~WideText() override { iconv_close(converter_); }

  size_t read(std::span<char> out) override {
    if (unread_.empty()) convert_more();
    const size_t count = unread_.copy(out.data(), out.size());
    unread_.remove_prefix(count);
    return count;
  }

 private:
  void convert_more() {
    for (size_t wanted = 1; unread_.empty();) {
      const std::string_view in = file_->peek(wanted);
      if (in.empty()) return;
      if (in.size() < wanted) fail("ends in the middle of a character");
      char* from = const_cast<char*>(in.data());  // NOLINT(*-const-cast): iconv only reads it.
      char* to = converted_.data();
      size_t left = in.size();
      size_t room = converted_.size();
      const bool is_invalid =
          iconv(converter_, &from, &left, &to, &room) == SIZE_MAX && errno == EILSEQ;
      file_->take(in.size() - left);
      unread_ = {converted_.data(), to};
      line_ += static_cast<uint64_t>(std::ranges::count(unread_, '\n'));
      if (is_invalid) fail("has bytes that are not a character");
      wanted = left + 1;
    }
  }

  [[noreturn]] void fail(std::string_view what) const {
    throw Error("{}:{}: the file is {} text, but {}\n  copy it again, or save it as UTF-8", path_,
                line_, encoding_.name, what);
  }

  std::unique_ptr<Lookahead> file_;
  const WideEncoding& encoding_;
  std::string path_;
  iconv_t converter_;
  std::vector<char> converted_ = std::vector<char>(65536);
  std::string_view unread_;
  uint64_t line_ = 1;
};

/// Turns each CR, and each CRLF, into one LF.
class CarriageReturnLines final : public Source {
 public:
  explicit CarriageReturnLines(std::unique_ptr<Source> file) : file_(std::move(file)) {}

  size_t read(std::span<char> out) override {
    while (const size_t count = file_->read(out)) {
      size_t kept = 0;
      for (const char byte : out.first(count)) {
        if (std::exchange(after_return_, byte == '\r') && byte == '\n') continue;
        out[kept++] = byte == '\r' ? '\n' : byte;
      }
      if (kept > 0) return kept;
    }
    return 0;
  }

 private:
  std::unique_ptr<Source> file_;
  bool after_return_ = false;
};

/// Throws if every second byte at the start is zero, as in UTF-16 that has no byte-order mark. Such
/// a file would be read as words of one letter.
void refuse_unmarked_utf16(std::string_view start, const std::string& path) {
  constexpr size_t kBytes = 16;
  if (start.size() < kBytes) return;
  const bool is_big_endian = start[0] == 0;
  for (size_t i = 0; i < kBytes; ++i) {
    if ((start[i] == 0) != (is_big_endian == (i % 2 == 0))) return;
  }
  throw Error(
      "{}:1: the file looks like UTF-16 text without a byte-order mark\n  pass --pipe 'iconv -f "
      "UTF-16{} -t UTF-8'",
      path, is_big_endian ? "BE" : "LE");
}

}  // namespace

bool is_binary_format(std::string_view start) {
  // The byte after Parquet's magic number starts a Thrift structure, and does not occur in text.
  return start.starts_with(kRecordIoMagic) || start.starts_with("PAR1\x15");
}

const WideEncoding* wide_encoding_of(Lookahead& file) {
  const std::string_view start = file.peek_until("\n", 4);
  for (const WideEncoding& encoding : kWideEncodings) {
    if (start.starts_with(encoding.mark)) return &encoding;
  }
  return nullptr;
}

bool has_carriage_return_lines(Lookahead& file) {
  constexpr size_t kFirstLineBytes = size_t{1} << 20;
  constexpr size_t kSampleBytes = 65536;
  if (is_binary_format(file.peek_until("\n", 5))) return false;
  std::string_view text = file.peek_until("\r\n", kFirstLineBytes);
  const size_t first_end = text.substr(0, kFirstLineBytes).find_first_of("\r\n");
  if (first_end == std::string_view::npos) return false;
  text = file.peek_until("\n", first_end + kSampleBytes);
  // Some programs on Windows end their lines with CR CR LF.
  const size_t after = text.find_first_not_of('\r', first_end);
  if (after < text.size() && text[after] == '\n') return false;

  // A file of either kind may have the other line end within a cell, so the commoner one wins.
  text = file.peek(first_end + kSampleBytes).substr(0, first_end + kSampleBytes);
  int64_t lead = 0;
  for (size_t i = first_end; i < text.size(); ++i) {
    const char next = i + 1 < text.size() ? text[i + 1] : ' ';
    if (text[i] == '\r' && next != '\r' && next != '\n') ++lead;
    if (text[i] == '\n') --lead;
  }
  return lead > 0 && text.find('\0') == std::string_view::npos;
}

std::unique_ptr<Source> as_utf8_lines(std::unique_ptr<Source> file, const std::string& path) {
  auto text = std::make_unique<Lookahead>(std::move(file));
  if (const WideEncoding* encoding = wide_encoding_of(*text)) {
    text =
        std::make_unique<Lookahead>(std::make_unique<WideText>(std::move(text), *encoding, path));
  }
  refuse_unmarked_utf16(text->peek_until("\n", 16), path);
  if (!has_carriage_return_lines(*text)) return text;
  return std::make_unique<CarriageReturnLines>(std::move(text));
}

}  // namespace troupe
