#include "runtime/kv/kv_journal.hpp"

#include "runtime/base/proto_arrays.hpp"
#include "runtime/host/memory_disk.hpp"
#include "tests/fixtures/checks.hpp"

namespace troupe::test {
namespace {

/// A server that owns a journal and has one table. Each push adds one to row 1 of that table.
struct JournalOwner {
  JournalOwner(Disk& disk, uint64_t id, uint32_t floats = 1)
      : width(floats), journal(disk, "kv", id, tables) {
    pb::KvEntry entry;
    entry.mutable_make()->set_name("t");
    entry.mutable_make()->set_width(width);
    entry.mutable_make()->set_rule("add");
    tables.make(entry.make());
    journal.add(entry);
  }

  void push(uint64_t sequence) {
    pb::KvEntry entry;
    pb::KvPush& push = *entry.mutable_push();
    push.set_table("t");
    push.set_client(9);
    push.set_sequence(sequence);
    push.add_ids(1);
    push.mutable_values()->Resize(static_cast<int>(width), 1);
    tables.push(push, {view(push.ids()), view(push.values())});
    journal.add(entry);
    journal.sync();
  }

  float value() {
    pb::KvPull pull;
    pull.set_table("t");
    PayloadWriter ids;
    ids.extend<uint64_t>(1)[0] = 1;
    return PayloadReader(tables.pull({pull, ids.finish()}).payload).take<float>(1)[0];
  }

  uint32_t width;
  KvTables tables;
  KvJournal journal;
};

std::string& journal_in(MemoryDisk& disk) { return disk.files.at(disk.glob("kv/*.journal").at(0)); }

}  // namespace

TEST_CASE("a journal's next owner has each push once, and the last owner knows it is replaced") {
  MemoryDisk disk;
  JournalOwner old(disk, 7);
  old.push(1);
  old.push(2);
  CHECK(old.journal.is_owner());

  JournalOwner next(disk, 3);
  old.push(3);
  CHECK_FALSE(old.journal.is_owner());
  next.push(2);
  CHECK(next.value() == 2);
  CHECK(refusal_of([&] { next.push(4); }).code == ErrorCode::kSendAgain);
  next.push(3);
  CHECK(JournalOwner(disk, 1).value() == 3);
}

TEST_CASE("a journal loses only a last record that is torn, and names any other damage") {
  MemoryDisk whole;
  JournalOwner owner(whole, 1);
  owner.push(1);
  const size_t first = journal_in(whole).size();
  owner.push(2);
  REQUIRE(first + 8 < journal_in(whole).size());
  for (size_t size = first; size < journal_in(whole).size() - 8; ++size) {
    for (const size_t zeros : {0, 200}) {
      MemoryDisk disk = whole;
      journal_in(disk).resize(size);
      journal_in(disk).append(zeros, '\0');
      CHECK(JournalOwner(disk, 2).value() == 1);
    }
  }
  for (size_t at = 0; at < first; ++at) {
    MemoryDisk disk = whole;
    ++journal_in(disk)[at];
    CHECK(error_of([&] { JournalOwner(disk, 2); }) == Has{".journal: "});
  }
}

TEST_CASE("a late request for an earlier table does not replace a later one") {
  KvTables tables;
  pb::KvTableSpec spec;
  spec.set_name("t");
  spec.set_width(1);
  spec.set_rule("add");
  spec.set_generation(2);
  tables.make(spec);
  spec.set_generation(1);
  CHECK(error_of([&] { tables.make(spec); }) == Has{"has since been created again"});
}

TEST_CASE("a journal stays within its bound however many pushes it has had") {
  constexpr uint32_t kWidth = 1 << 18;
  MemoryDisk disk;
  JournalOwner owner(disk, 1, kWidth);
  for (uint64_t sequence = 1; sequence <= 40; ++sequence) {
    owner.push(sequence);
    CHECK(disk.glob("kv/*.journal").size() == 1);
    CHECK(journal_in(disk).size() < KvJournal::kMinChangeBytes + size_t{8} * kWidth);
  }
  JournalOwner next(disk, 2, kWidth);
  next.push(40);
  CHECK(next.value() == 40);
}

}  // namespace troupe::test
