#include "runtime/trainer/parcel_slots.hpp"

#include "tests/fixtures/checks.hpp"

namespace troupe::test {
namespace {

/// Fills every usable slot, and lists the threads that got the parcels.
std::string fill_all(ParcelSlots& slots) {
  std::string threads;
  while (slots.filled() < slots.usable()) threads += std::to_string(slots.thread_of(slots.fill()));
  return threads;
}

}  // namespace

TEST_CASE("with local parameters, each allowed run is one thread with a parcel in reserve") {
  ParcelSlots slots({.threads = 4, .slots_each = 2});
  slots.allow(2);
  CHECK(fill_all(slots) == "0101");
  slots.allow(std::nullopt);
  CHECK(fill_all(slots) == "2323");
}

TEST_CASE("with remote shards, allowed runs go to idle threads before any thread gets a second") {
  ParcelSlots slots({.threads = 3, .slots_each = 2, .slots_overlap = true});
  slots.allow(0);
  CHECK(fill_all(slots) == "");
  slots.allow(4);
  CHECK(fill_all(slots) == "0120");
  slots.release(1);
  CHECK(fill_all(slots) == "1");
}

TEST_CASE("a parcel that was asked for before the allowance fell still gets a slot") {
  ParcelSlots slots({.threads = 2});
  slots.allow(0);
  CHECK(slots.fill() != slots.fill());
}

TEST_CASE("a memory budget limits the threads to those whose buffers fit") {
  ParcelSlots slots({.threads = 32, .workspace_budget = 100});
  CHECK(slots.usable() == 2);
  slots.note_workspace(20);
  CHECK(slots.usable() == 5);
  slots.note_workspace(10);
  CHECK(slots.usable() == 5);
  slots.note_workspace(1000);
  CHECK(slots.usable() == 2);
}

}  // namespace troupe::test
