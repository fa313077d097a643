// The simulator's key store stands in for RocksDB, so both must pass the same test.

#include "runtime/base/random.hpp"
#include "runtime/host/memory_disk.hpp"
#include "runtime/host/posix_disk.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_TEMPLATE("a key store holds what a map would, each time it is opened", SomeDisk,
                   PosixDisk, MemoryDisk) {
  const Workspace folder;
  SomeDisk disk;
  KeyStore::Entries expected;
  Random random{1};
  for (int opening = 0; opening < 5; ++opening) {
    const auto store = disk.open_keys(folder.path("keys"), KeyStore::Use::kLedger);
    for (int write = 0; write < 10; ++write) {
      REQUIRE(store->read_all() == expected);
      KeyStore::Changes changes;
      for (uint32_t left = random.below(4); left > 0; --left) {
        const std::string key(random.below(3), static_cast<char>(random.below(3) * 127));
        if (random.below(3) == 0) {
          changes[key].reset();
          expected.erase(key);
        } else {
          changes[key] = expected[key] = std::string(size_t{random.below(3)} << 18, '\0') + key;
        }
      }
      store->write(changes);
    }
  }
  CHECK(disk.open_keys(folder.path("other"), KeyStore::Use::kLedger)->read_all().empty());
}

TEST_CASE_FIXTURE(Workspace, "RocksDB needs no *.log file, and names damage to the others") {
  PosixDisk disk;
  disk.open_keys(path("cleaned"), KeyStore::Use::kLedger)->write({{"a", "1"}});
  output(R"(cp -r cleaned damaged; rm cleaned/*.log
            printf x | dd of=$(echo damaged/*.sst) bs=1 seek=5 conv=notrunc)");
  CHECK(disk.open_keys(path("cleaned"), KeyStore::Use::kLedger)->read_all() ==
        KeyStore::Entries{{"a", "1"}});
  CHECK(error_of([&] { disk.open_keys(path("damaged"), KeyStore::Use::kLedger)->read_all(); }) ==
        Has{"damaged: cannot "});
}

}  // namespace troupe::test
