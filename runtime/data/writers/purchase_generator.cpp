#include "runtime/data/writers/purchase_generator.hpp"

#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace troupe {
namespace {

constexpr std::array kAisles{"bake", "book", "camp", "desk", "fish", "game",
                             "lamp", "pets", "seed", "sock", "tool", "wine"};
constexpr uint32_t kItemsInAisle = 80;
constexpr auto kItemsInShop = static_cast<uint32_t>(kAisles.size() * kItemsInAisle);

}  // namespace

PurchaseGenerator::PurchaseGenerator(uint64_t seed, uint64_t rows)
    : random_{seed}, last_items_(std::clamp<uint64_t>(rows / 25, 1, 1 << 24)) {
  for (uint32_t& item : last_items_) item = random_.below(kItemsInShop);
}

void PurchaseGenerator::append_row(std::string& text) {
  constexpr int64_t kStartOf2024 = 1'704'067'200;
  const uint32_t user = random_.below(static_cast<uint32_t>(last_items_.size()));
  uint32_t& item = last_items_[user];
  const double choice = random_.unit();
  const uint32_t aisle = choice < 0.9 ? item / kItemsInAisle : random_.below(kAisles.size());
  // One of the next three items goes with the last one. Otherwise the low numbers are the popular.
  const uint32_t place = choice < 0.5 ? (item + 1 + random_.below(3)) % kItemsInAisle
                                      : random_.below(1 + random_.below(kItemsInAisle));
  item = aisle * kItemsInAisle + place;
  const absl::Time time = absl::FromUnixSeconds(kStartOf2024 + 20 * static_cast<int64_t>(rows_++));
  fmt::format_to(std::back_inserter(text), "u{0},{1}-{2},{1},{3}\n", user, kAisles.at(aisle), place,
                 absl::FormatTime("%Y-%m-%dT%H:%M:%S", time, absl::UTCTimeZone()));
}

}  // namespace troupe
