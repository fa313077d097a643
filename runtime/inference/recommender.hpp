#pragma once

#include "runtime/inference/item_search.hpp"

namespace troupe {

/// Chooses items for users. Not thread-safe: each thread has its own, and they share the search.
///
/// A user is cold if the model knows none of their items and has no features of users. A cold user
/// gets the most popular items, and an item's score is then its share of the training events.
class Recommender {
 public:
  /// `search` has the item vectors of `towers`. Both must outlive this object.
  Recommender(Towers& towers, const ItemSearch& search) : towers_(towers), search_(search) {}

  /// Returns the `top_k` best items for each record of `users`, without those in its history. The
  /// search of a large batch is spread over `threads`.
  std::vector<Ranking> recommend(const pb::Batch& users, size_t top_k, size_t threads = 1);
  /// How many of the users so far were cold.
  uint64_t cold_users() const { return cold_users_; }

 private:
  std::span<const uint64_t> history_of(const pb::Batch& users, size_t record) const;
  HadItems known_items_in(std::span<const uint64_t> history) const;
  Ranking most_popular(size_t top_k) const;

  Towers& towers_;
  const ItemSearch& search_;
  uint64_t cold_users_ = 0;
};

}  // namespace troupe
