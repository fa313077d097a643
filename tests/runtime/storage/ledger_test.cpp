#include "runtime/storage/ledger.hpp"

#include "messages/state.pb.h"
#include "runtime/host/memory_disk.hpp"
#include "tests/fixtures/checks.hpp"

namespace troupe::test {

TEST_CASE("a ledger keeps what was committed, also by a later try, and repeats no epoch") {
  MemoryDisk disk;
  uint64_t epoch = 0;
  {
    Ledger ledger(disk, "state", 1);
    epoch = ledger.raise_epoch();
    ledger.put("job/kept", pb::JobRecord());
    disk.changes_left = 0;
    CHECK(error_of([&] { ledger.commit(); }) == "the disk is full");
    disk.changes_left = SIZE_MAX;
    ledger.commit();
    ledger.put("job/lost", pb::JobRecord());
    CHECK(error_of([&] { Ledger(disk, "state", 2); }) == Has{"another troupe process is using"});
  }
  Ledger ledger(disk, "state", 3);
  CHECK(ledger.keys("job/") == std::vector<std::string>{"job/kept"});
  CHECK(ledger.raise_epoch() == epoch + 1);
}

TEST_CASE("a ledger of a later format is refused") {
  MemoryDisk disk;
  pb::LedgerHead head;
  head.set_version(kLedgerVersion + 1);
  disk.open_keys("state/ledger", KeyStore::Use::kLedger)
      ->write({{"head", head.SerializeAsString()}});
  CHECK(error_of([&] { Ledger(disk, "state", 1); }) == Has{"upgrade troupe"});
}

}  // namespace troupe::test
