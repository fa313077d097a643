#include "runtime/inference/item_search.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/kernels/denormals.hpp"
#include "runtime/kernels/elementwise.hpp"
#include "runtime/kernels/products.hpp"

namespace troupe {
namespace {

/// hnswlib's ef: the fewest candidates that a search of the index keeps.
constexpr size_t kFewestCandidates = 192;

bool ranks_before(const ScoredItem& a, const ScoredItem& b) {
  return a.score != b.score ? a.score > b.score : a.item < b.item;
}

/// Adds the items from number `first` on to a heap of at most `top_k`, whose front is the worst.
void keep_best_items(std::span<const float> scores, size_t first, const HadItems& had, size_t top_k,
                     Ranking& heap) {
  float to_beat = heap.size() < top_k ? -INFINITY : heap.front().score;
  for (size_t i = 0; i < scores.size(); ++i) {
    if (!(scores[i] > to_beat)) continue;
    const auto item = static_cast<uint32_t>(first + i);
    if (std::ranges::binary_search(had, item)) continue;
    if (heap.size() == top_k) {
      std::ranges::pop_heap(heap, ranks_before);
      heap.pop_back();
    }
    heap.push_back({item, scores[i]});
    std::ranges::push_heap(heap, ranks_before);
    if (heap.size() == top_k) to_beat = heap.front().score;
  }
}

}  // namespace

std::vector<Ranking> ItemSearch::best(InputView users, std::span<const HadItems> had,
                                      size_t top_k) const {
  [[maybe_unused]] const FlushDenormals flush;
  std::vector<Ranking> rankings =
      is_exact() ? among_all(users, had, top_k) : std::vector<Ranking>(users.rows);
  for (size_t user = 0; user < users.rows; ++user) {
    const InputView own = users.part(user, 0, 1, users.columns);
    Ranking& ranking = rankings[user];
    if (!is_exact()) {
      ranking = from_index(own.data, had[user], top_k);
      if (ranking.size() < top_k) ranking = among_all(own, had.subspan(user, 1), top_k)[0];
    }
    // This gives a score the same bits, however its item was found.
    for (ScoredItem& found : ranking)
      found.score = dot(own.data, items_.row(found.item).data(), items_.width);
    std::ranges::sort(ranking, ranks_before);
  }
  return rankings;
}

std::vector<Ranking> ItemSearch::among_all(InputView users, std::span<const HadItems> had,
                                           size_t top_k) const {
  constexpr size_t kItemsInBlock = 1024;
  std::vector<Ranking> heaps(users.rows);
  Floats scores(users.rows * kItemsInBlock);
  for (size_t first = 0; first < items_.size(); first += kItemsInBlock) {
    const InputView block = items_.view().part(first, 0, kItemsInBlock, items_.width);
    multiply(users, block.transpose(), {scores.data(), users.rows, block.rows}, Write::kOver);
    for (size_t user = 0; user < users.rows; ++user)
      keep_best_items({&scores[user * block.rows], block.rows}, first, had[user], top_k,
                      heaps[user]);
  }
  return heaps;
}

Ranking ItemSearch::from_index(const float* user, const HadItems& had, size_t top_k) const {
  // The items that the user has had are likely to be among the candidates, and take their places.
  const size_t count = had.size() + std::max(kFewestCandidates, 2 * top_k);
  Ranking ranking;
  // For so many candidates, it is faster to score every item.
  if (count > std::max<size_t>(1000, items_.size() / 100)) return ranking;
  for (const uint32_t item : index_->candidates(user, count)) {
    if (ranking.size() == top_k) break;
    if (!std::ranges::binary_search(had, item)) ranking.push_back({item});
  }
  return ranking;
}

}  // namespace troupe
