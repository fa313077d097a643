#include "runtime/data/codecs/decompress.hpp"

#include "runtime/base/random.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/samples.hpp"

namespace troupe::test {
namespace {

struct Compressed : FakeHost {
  std::string content(const std::string& file, size_t buffer_size = 4096) {
    disk.files["part"] = file;
    const auto source = decompress(disk.open("part", 0), "part");
    std::string bytes;
    std::string buffer(buffer_size, 0);
    while (const size_t count = source->read(buffer)) bytes.append(buffer, 0, count);
    return bytes;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Compressed, "all members are read however the bytes arrive") {
  Random random{1};
  for (uint64_t round = 0; round < 60; ++round) {
    std::string plain;
    std::string packed;
    for (uint32_t members = 1 + random.below(40); members > 0; --members) {
      const std::string member = WordRows(random.below(3) * random.below(400), round).text;
      plain += member;
      packed += round % 2 == 0 ? gzip(member) : zstd(member);
    }
    disk.read_size = size_t{1} << random.below(17);
    REQUIRE(content(packed, size_t{1} << random.below(17)) == plain);
    REQUIRE(content(plain) == plain);
  }
}

TEST_CASE_FIXTURE(Compressed, "a compressed file cut at any byte is an error that names it") {
  const std::string text = WordRows(40).text;
  for (const std::string& file : {gzip(text), zstd(text)}) {
    for (size_t size = 4; size < file.size(); ++size) {
      REQUIRE(error_of([&] { content(file.substr(0, size)); }) == Has{"part: the compressed file"});
      REQUIRE(error_of([&] { content(file + file.substr(0, size - 3)); }) == Has{"truncated"});
    }
  }
}

TEST_CASE_FIXTURE(Compressed,
                  "a zstd window may be as large as --long=31 makes it, and no larger") {
  // The frame has one raw block. Its window size is 2^(10 + n), where n is the top five bits of
  // `window`.
  const auto frame = [](char window) {
    return std::string("\x28\xb5\x2f\xfd\0", 5) + window + std::string("\x11\0\0hi", 5);
  };
  CHECK(content(frame('\xa8')) == "hi");
  CHECK(error_of([&] { content(frame('\xb0')); }) == Has{"too much memory"});
}

TEST_CASE_FIXTURE(Compressed, "a changed bit in a gzip file never gives other text") {
  const std::string text = WordRows(40).text;
  for (size_t at = 2; at < gzip(text).size(); ++at) {
    std::string file = gzip(text);
    file[at] ^= 4;
    std::string read = text;
    const std::string error = error_of([&] { read = content(file); });
    REQUIRE(read == text);
    if (at + 8 >= file.size()) CHECK(error == Has{"checksum"});
  }
}

TEST_CASE_FIXTURE(Compressed, "zeros after a gzip file are padding and text is damage") {
  CHECK(content(gzip("1 7 1 0\n") + std::string(600, '\0')) == "1 7 1 0\n");
  CHECK(error_of([&] { content(gzip("1 7 1 0\n") + "1 8 1 1\n1 9 1 1\n"); }) == Has{"damaged"});
}

}  // namespace troupe::test
