#include "runtime/data/stream/spool.hpp"

#include "runtime/host/memory_disk.hpp"
#include "tests/fixtures/checks.hpp"

namespace troupe::test {
namespace {

struct SpoolFolder {
  /// Returns the content of the files that a job would find, in order.
  std::vector<std::string> sealed() {
    std::vector<std::string> texts;
    for (const std::string& name : disk.list("spool")) {
      if (name.starts_with('0')) texts.push_back(disk.files.at("spool/" + name));
    }
    return texts;
  }

  MemoryDisk disk;
  pb::Input input;
};

}  // namespace

TEST_CASE_FIXTURE(SpoolFolder, "a spool repeats the header, and never cuts a row") {
  Spool spool(disk, "spool", input, 1);
  for (const char* text : {"a,", "b\n", "1,2\n3,\"x\n", "y\"\n4", ",5"}) {
    spool.add(text);
    spool.seal();
  }
  CHECK_FALSE(disk.info("spool/_END"));
  spool.end();
  CHECK(sealed() == std::vector<std::string>{"a,b\n1,2\n", "a,b\n3,\"x\ny\"\n", "a,b\n4,5\n"});
  CHECK(disk.info("spool/_END"));
}

TEST_CASE_FIXTURE(SpoolFolder, "a spool takes no header from JSON lines or from other formats") {
  SUBCASE("JSON lines") {}
  SUBCASE("another format") { input.set_format("text"); }
  Spool spool(disk, "spool", input, 1);
  spool.add("{\"a\": 1}\n");
  spool.seal();
  spool.add("{\"a\": 2}\n");
  spool.end();
  CHECK(sealed() == std::vector<std::string>{"{\"a\": 1}\n", "{\"a\": 2}\n"});
}

TEST_CASE_FIXTURE(SpoolFolder, "a spool keeps the whole lines that a killed process had read") {
  input.set_format("text");
  disk.make_folder("spool");
  disk.files["spool/00000000000000000007"] = "one\n";
  disk.files["spool/.open"] = "two\nthr";
  disk.files["spool/_END"] = "";
  Spool spool(disk, "spool", input, 1);
  spool.add("four\n");
  spool.seal();
  CHECK(sealed() == std::vector<std::string>{"one\n", "two\n", "four\n"});
  CHECK_FALSE(disk.info("spool/_END"));
}

}  // namespace troupe::test
