#include "runtime/data/codecs/text_encoding.hpp"

#include "runtime/data/codecs/decompress.hpp"
#include "runtime/data/codecs/recordio_chunk.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"

namespace troupe::test {
namespace {

/// Returns the bytes of text that the compiler has encoded.
template <class Unit>
std::string bytes_of_units(const std::basic_string<Unit>& text, bool is_big_endian = false) {
  std::string bytes;
  for (const Unit unit : text) {
    for (size_t i = 0; i < sizeof(Unit); ++i)
      bytes += static_cast<char>(unit >> 8 * (is_big_endian ? sizeof(Unit) - 1 - i : i));
  }
  return bytes;
}

struct Encoded : FakeHost {
  std::string text(const std::string& file) {
    disk.files["part"] = file;
    const auto source = as_utf8_lines(disk.open("part", 0), "part");
    std::string bytes;
    std::string buffer(std::min<size_t>(disk.read_size, 4096), 0);
    while (const size_t count = source->read(buffer)) bytes.append(buffer, 0, count);
    CHECK(can_be_read_from_middle(*disk.open("part", 0)) == (bytes == file));
    return bytes;
  }
};

/// Stands for a program that writes one line, and then waits for the answer.
class OneLineSoFar final : public Source {
 public:
  explicit OneLineSoFar(std::string line) : line_(std::move(line)) {}
  size_t read(std::span<char> buffer) override {
    if (const size_t count = line_.read(buffer)) return count;
    throw Error("the reader waits for a second line");
  }

 private:
  JoinedSource line_;
};

}  // namespace

TEST_CASE_FIXTURE(Encoded, "UTF-16 and UTF-32 become UTF-8 however the bytes arrive") {
  std::string utf8;
  std::u16string utf16 = u"\ufeff";
  std::u32string utf32 = U"\ufeff";
  for (int line = 0; line < 9000; ++line) {
    utf8 += "Zürich\t東京 😀\r\n";
    utf16 += u"Zürich\t東京 😀\r\n";
    utf32 += U"Zürich\t東京 😀\r\n";
  }
  for (const size_t read_size : {size_t{1}, size_t{7}, SIZE_MAX}) {
    disk.read_size = read_size;
    for (const bool is_big_endian : {false, true}) {
      CHECK((text(bytes_of_units(utf16, is_big_endian)) == utf8));
      CHECK((text(bytes_of_units(utf32, is_big_endian)) == utf8));
    }
  }
  CHECK(text("\xff\xfe").empty());
}

TEST_CASE_FIXTURE(Encoded,
                  "UTF-16 that is damaged or has no mark is an error that names the line") {
  const auto error = [&](const std::string& file) { return error_of([&] { text(file); }); };
  const std::string start = bytes_of_units<char16_t>(u"\ufeffa\nb\n");
  CHECK(error(start + "c") == Has{"part:3: the file is UTF-16LE text, but ends in the middle"});
  CHECK(error(start + "\x01\xdc") == Has{"part:3: the file is UTF-16LE text, but has bytes"});
  CHECK(error(bytes_of_units<char16_t>(u"label,city\n")) == Has{"iconv -f UTF-16LE"});
  CHECK(error(bytes_of_units<char16_t>(u"label,city\n", true)) == Has{"iconv -f UTF-16BE"});
}

TEST_CASE_FIXTURE(Encoded, "lines that end with a carriage return alone get newlines") {
  for (const size_t read_size : {size_t{1}, SIZE_MAX}) {
    disk.read_size = read_size;
    CHECK(text("a\rb\r\rc") == "a\nb\n\nc");
    CHECK(text("a\r\"b\nc\"\rd\re\r\n") == "a\n\"b\nc\"\nd\ne\n");
    CHECK(text(bytes_of_units<char16_t>(u"\ufeffa\rb\r")) == "a\nb\n");
    CHECK((text(std::string(200'000, 'a') + "\rb") == std::string(200'000, 'a') + "\nb"));
  }
}

TEST_CASE_FIXTURE(Encoded, "other text, RecordIO and Parquet stay as they are") {
  for (const std::string& file : std::vector<std::string>{
           "", "a", "a\r\nb\r\n", "a\r\r\nb\r\r\n", "a\rb\nc\n", "a\nb\rc\rd\r", "\xef\xbb\xbfx\n",
           "caf\xe9\n", std::string(kRecordIoMagic) + "\ra\rb", "PAR1\x15\ra\rb"}) {
    CHECK(text(file) == file);
  }
}

TEST_CASE("a line of ordinary text is passed on without waiting for the next") {
  for (const char* line : {"a\n", "a b c\r\n"}) {
    const auto source = as_utf8_lines(decompress(std::make_unique<OneLineSoFar>(line), "-"), "-");
    std::string buffer(99, 0);
    buffer.resize(source->read(buffer));
    CHECK(buffer == line);
  }
}

}  // namespace troupe::test
