#pragma once

#include "runtime/inference/item_index.hpp"

namespace troupe {

struct ScoredItem {
  /// The item's number in the catalogue.
  uint32_t item = 0;
  float score = 0;
};

/// Items for one user, best first. Of two with the same score, the more popular comes first.
using Ranking = std::vector<ScoredItem>;
/// The numbers of the items that a user has had, sorted.
using HadItems = std::vector<uint32_t>;

/// Finds the items that score highest for a user. It never changes, so threads can share one.
class ItemSearch {
 public:
  /// `index` is an index of `items`. If it is null, the search is exact.
  ItemSearch(Vectors items, std::unique_ptr<const ItemIndex> index)
      : items_(std::move(items)), index_(std::move(index)) {}

  bool is_exact() const { return index_ == nullptr; }
  /// Returns a ranking for each row of `users`, without the items in its entry of `had`. A ranking
  /// has `top_k` items, unless fewer are left. `top_k` must not be 0.
  std::vector<Ranking> best(InputView users, std::span<const HadItems> had, size_t top_k) const;

 private:
  std::vector<Ranking> among_all(InputView users, std::span<const HadItems> had,
                                 size_t top_k) const;
  /// Returns the items without their scores. They may be too few.
  Ranking from_index(const float* user, const HadItems& had, size_t top_k) const;

  Vectors items_;
  std::unique_ptr<const ItemIndex> index_;
};

}  // namespace troupe
