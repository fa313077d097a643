#include "runtime/nn/losses/item_ranking.hpp"

#include <cmath>

#include "runtime/kernels/elementwise.hpp"
#include "runtime/kernels/losses.hpp"
#include "runtime/nn/gathered_rows.hpp"

namespace troupe {
namespace {

/// One record's search for the rank of its held-out item.
struct HeldOutItem {
  /// The item's number, or nullopt if it is not in the catalogue.
  std::optional<uint32_t> number;
  /// The items that do not compete with it, which are itself and the history. The lowest number is
  /// last, and numbers are removed as their blocks are scored.
  std::vector<uint32_t> hidden;
  bool is_cold = false;
  float score = 0;
  /// An item whose score is below this ranks lower.
  float bar = 0;
  uint64_t rank = 1;
  uint64_t popular_rank = 1;
  /// The logarithm of the sum of e^score over the item and the competitors so far.
  double log_total = 0;

  /// Takes in the scores of the items from number `first` on, and overwrites them.
  void compete(size_t first, std::span<float> scores) {
    for (; !hidden.empty() && hidden.back() < first + scores.size(); hidden.pop_back())
      scores[hidden.back() - first] = kMaskedScore;
    const float* values = scores.data();
    const float least = bar;
    uint32_t below = 0;
#pragma omp simd reduction(+ : below)
    for (size_t i = 0; i < scores.size(); ++i) below += values[i] < least ? 1 : 0;
    rank += scores.size() - below;
    const double more = softmax(scores);
    log_total = std::max(more, log_total) + std::log1p(std::exp(-std::abs(more - log_total)));
  }
};

HeldOutItem held_out_item(std::span<const uint64_t> item, std::span<const uint64_t> history,
                          const ItemCatalogue& catalogue, const float* user, InputView items) {
  HeldOutItem held;
  if (!item.empty()) held.number = catalogue.find(item[0]);
  if (!held.number) return held;
  held.hidden.push_back(*held.number);
  for (const uint64_t id : history) {
    if (const auto had = catalogue.find(id)) held.hidden.push_back(*had);
  }
  std::ranges::sort(held.hidden, std::greater());
  held.hidden.erase(std::unique(held.hidden.begin(), held.hidden.end()), held.hidden.end());
  const uint32_t rivals = catalogue.as_popular_as(*held.number);
  held.popular_rank +=
      rivals - std::ranges::count_if(held.hidden, [&](uint32_t number) { return number < rivals; });

  const size_t width = items.columns;
  const float* own = &items.at(*held.number, 0);
  held.log_total = held.score = dot(user, own, width);
  // The other scores are summed in another order, so a tie must allow for rounding.
  constexpr float kRounding = 1e-6F;
  held.bar = held.score - kRounding * std::sqrt(dot(user, user, width) * dot(own, own, width));
  return held;
}

void count_item_rank(std::optional<uint64_t> rank, pb::Ranks& ranks) {
  ranks.set_count(ranks.count() + 1);
  if (!rank || *rank > 10) return;
  ranks.set_within_10(ranks.within_10() + 1);
  // Multiples of 2^-20 add up exactly, so the sum does not depend on how the records are batched.
  const double gain = std::round(0x1p20 / std::log2(static_cast<double>(*rank + 1))) * 0x1p-20;
  ranks.set_gain_within_10(ranks.gain_within_10() + gain);
}

void compete_in_blocks(InputView users, InputView items, std::vector<HeldOutItem>& held) {
  constexpr size_t kUsers = 256;
  constexpr size_t kItems = 512;
  Floats scores(kUsers * kItems);
  for (size_t first = 0; first < items.rows; first += kItems) {
    const InputView block = items.part(first, 0, kItems, items.columns);
    for (size_t user = 0; user < users.rows; user += kUsers) {
      const InputView some = users.part(user, 0, kUsers, users.columns);
      multiply(some, block.transpose(), {scores.data(), some.rows, block.rows}, Write::kOver);
      for (size_t i = 0; i < some.rows; ++i) {
        if (held[user + i].number)
          held[user + i].compete(first, {&scores[i * block.rows], block.rows});
      }
    }
  }
}

}  // namespace

void rank_items(const pb::Batch& batch, const Schema& schema, const ItemCatalogue& catalogue,
                InputView users, InputView items, Outcome& outcome) {
  std::vector<HeldOutItem> held(users.rows);
  for (size_t record = 0; record < users.rows; ++record) {
    const auto ids_of = [&](std::optional<size_t> slot) {
      return slot ? ids_in(batch, schema.id_slots.size(), record, *slot)
                  : std::span<const uint64_t>();
    };
    const auto history = ids_of(schema.history_slot);
    held[record] =
        held_out_item(ids_of(schema.item_slot), history, catalogue, &users.at(record, 0), items);
    // A user whose features are all new to the model has a vector of zeros.
    const std::span vector(&users.at(record, 0), users.columns);
    held[record].is_cold =
        catalogue.is_cold(history, schema) || std::ranges::all_of(vector, std::logical_not());
  }
  compete_in_blocks(users, items, held);

  pb::Tally& counts = outcome.counts;
  for (const HeldOutItem& item : held) {
    const auto if_known = [&](uint64_t rank) {
      return item.number ? std::optional(rank) : std::nullopt;
    };
    count_item_rank(if_known(item.is_cold ? item.popular_rank : item.rank),
                    *counts.mutable_item_ranks());
    count_item_rank(if_known(item.popular_rank), *counts.mutable_popular_ranks());
    if (!item.number) continue;
    outcome.loss += item.log_total - item.score;
    counts.set_examples(counts.examples() + 1);
  }
}

}  // namespace troupe
