#include "runtime/data/codecs/recordio.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <zlib.h>

#include "runtime/base/little_endian.hpp"
#include "runtime/base/random.hpp"
#include "runtime/host/posix_disk.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

using Records = std::vector<std::string>;

std::string from_hex(const std::string& hex) {
  return absl::HexStringToBytes(absl::StrReplaceAll(hex, {{" ", ""}}));
}

const Records kGreeting{"Hello", "", "World!"};
const std::string kPayload = "05000000 48656c6c6f 00000000 06000000 576f726c6421";
const std::string kGoPlain = from_hex("04030201 4d9ccb0a 00000000 17000000 03000000" + kPayload);
const std::string kFluidPlain = from_hex("04030201 03000000 4d9ccb0a 00000000 17000000" + kPayload);
const std::string kGoSnappy = from_hex(
    "04030201 8b033d46 01000000 29000000 03000000 ff060000 734e61507059 01 1b0000 71d157a4" +
    kPayload);
const std::string kFluidSnappy = from_hex(
    "04030201 03000000 c59e652b 01000000 25000000 736e6170707900 00 0017 a457d171" + kPayload);

/// Wraps `stored` in a chunk of Go's layout, with a checksum that zlib computes.
std::string chunk_around(const std::string& stored, Compressor compressor, uint32_t records) {
  std::string bytes(kRecordIoMagic);
  const auto size = static_cast<uint32_t>(stored.size());
  append_number(bytes, static_cast<uint32_t>(
                           crc32(0, reinterpret_cast<const unsigned char*>(stored.data()), size)));
  append_number(bytes, compressor);
  append_number(bytes, size);
  append_number(bytes, records);
  return bytes + stored;
}

Records records_in(Disk& disk, const std::string& path, uint64_t first = 0,
                   uint64_t count = UINT64_MAX) {
  RecordIoScanner scanner(disk, path, RecordIoIndex(disk, path), first, count);
  Records records;
  while (const auto record = scanner.next()) records.emplace_back(*record);
  return records;
}

struct Chunks : FakeHost {
  Records read(const std::string& bytes) {
    disk.files["f"] = bytes;
    return records_in(disk, "f");
  }
  std::string written(const Records& records, Compressor compressor, size_t chunk_bytes = 1000) {
    RecordIoWriter writer(disk.create("f"), compressor, chunk_bytes);
    for (const std::string& record : records) writer.write(record);
    writer.finish();
    return disk.files["f"];
  }
  std::string error(const std::string& bytes) {
    return error_of([&] { read(bytes); });
  }
};

}  // namespace

TEST_CASE_FIXTURE(Chunks, "RecordIO is read in both layouts with every compressor") {
  const std::string go_gzip = chunk_around(gzip(from_hex(kPayload)), Compressor::kGzip, 3);
  std::string joined;
  for (const std::string& file : {kGoPlain, kFluidSnappy, kFluidPlain, kGoSnappy, go_gzip}) {
    CHECK(read(file) == kGreeting);
    joined += file;
  }
  CHECK(read(joined).size() == 15);
  CHECK(read("").empty());
}

TEST_CASE_FIXTURE(Chunks, "a record's length may look like the start of a gzip file") {
  const std::string record(0x8b1f, 'a');
  const std::string payload = std::string("\x1f\x8b\0\0", 4) + record;
  CHECK((read(chunk_around(gzip(payload), Compressor::kGzip, 1)) == Records{record}));
}

TEST_CASE_FIXTURE(Chunks, "RecordIO is written as Go writes it") {
  CHECK(written(kGreeting, Compressor::kNone) == kGoPlain);
  CHECK(written(kGreeting, Compressor::kSnappy) == kGoSnappy);
  CHECK(written({}, Compressor::kSnappy).empty());
  written({"12345", "67890", "a", "more than ten bytes", ""}, Compressor::kNone, 10);
  const RecordIoIndex index(disk, "f");
  REQUIRE(index.chunks() == 4);
  CHECK(index[1].first_record == 2);
  CHECK(index[1].offset == 20 + 18);
}

TEST_CASE_FIXTURE(Chunks, "any range of written records is read back") {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    Random random{seed};
    Records records(random.below(40));
    for (std::string& record : records) {
      const uint32_t letters = 1 + random.below(256);
      record.resize(random.below(random.below(20) == 0 ? 150'000 : 50));
      for (char& c : record) c = static_cast<char>(random.below(letters));
    }
    written(records, Compressor{random.below(3)}, random.below(500));
    const size_t first = random.below(45);
    const size_t count = random.below(45);
    const auto at = [&](size_t i) { return records.begin() + long(std::min(i, records.size())); };
    INFO(seed);
    CHECK(records_in(disk, "f") == records);
    CHECK(records_in(disk, "f", first, count) == Records(at(first), at(first + count)));
  }
}

TEST_CASE_FIXTURE(Chunks, "no cut and no changed byte of a RecordIO file goes unnoticed") {
  for (const std::string& file : {kGoPlain, kFluidPlain, kGoSnappy, kFluidSnappy}) {
    for (size_t at = 0; at < file.size(); ++at) {
      INFO(at);
      if (at > 0)
        CHECK(error(kGoPlain + file.substr(0, at)) == Has{"f: the RecordIO chunk at byte 43"});
      for (int bit = 0; bit < 8; ++bit) {
        std::string changed = file;
        changed[at] = static_cast<char>(changed[at] ^ (1 << bit));
        CHECK(error(changed) == Has{"f: the RecordIO chunk at byte"});
      }
    }
  }
}

TEST_CASE_FIXTURE(Chunks, "a chunk with a right checksum is not trusted beyond that") {
  const auto plain = [](const std::string& hex) {
    return chunk_around(from_hex(hex), Compressor::kNone, 1);
  };
  CHECK(error(plain("ffffffff 41")) == Has{"it ends too early"});
  CHECK(error(plain("01000000 41 00")) == Has{"it ends too early"});
  std::string frames = kGoSnappy.substr(ChunkHead::kBytes);
  frames.back() = '?';
  CHECK(error(chunk_around(frames, Compressor::kSnappy, 3)) == Has{"frame's checksum"});
  std::string members;
  const std::string member = gzip(std::string(size_t{1} << 20, 0));
  for (int i = 0; i < 257; ++i) members += member;
  CHECK(error(chunk_around(members, Compressor::kGzip, 1)) == Has{"more than 256 MiB"});
}

TEST_CASE_FIXTURE(Workspace, "real data: Paddle's RecordIO files are read") {
  if (!has_real_data()) return;
  output(R"(cp "$DATA"/paddle/recordio/* .)");
  PosixDisk disk;
  CHECK(records_in(disk, path("test_recordio_creator.dat")) ==
        Records{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"});
  CHECK(records_in(disk, path("test_reader_recordio.dat")).size() == 2);
  const Records pickles = records_in(disk, path("uci_housing_train-00000"));
  CHECK(pickles.size() == 404);
  CHECK(std::ranges::all_of(pickles, [](const std::string& one) { return one.ends_with('.'); }));
  CHECK(error("troupe check --format recordio --data uci_housing_train-00000") ==
        Has{"may be Python pickles"});
}

}  // namespace troupe::test
