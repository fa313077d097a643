#pragma once

#include "apps/cli/flags/command.hpp"
#include "messages/stored.pb.h"
#include "runtime/inference/item_search.hpp"

namespace troupe::cli {

/// Users or items, with a vector for each.
struct NamedVectors {
  std::vector<std::string> names = {};
  Vectors vectors = {};
};

/// How items are chosen for users.
struct RecommendSettings {
  size_t top_k = 10;
  size_t threads = 1;
  /// With more items than this, the search goes through an index.
  size_t most_exact_items = kMostExactItems;

  /// Reads the flags of `troupe recommend`.
  static RecommendSettings of(const Arguments& arguments);
};

/// A saved model that ranks items, as the commands and the Python package use it. Not thread-safe.
class SavedTowers {
 public:
  /// Is given a user's name, and the items for that user.
  using Visit = std::function<void(const std::string&, const Ranking&)>;
  struct Totals {
    uint64_t users = 0;
    uint64_t cold_users = 0;
    /// The time for the users' vectors and the search, without that for reading and writing.
    double seconds = 0;
    bool is_exact = true;
  };

  /// `model` and `weights` are those of `folder`, and must outlive this object. Throws a UsageError
  /// if the model does not rank items.
  SavedTowers(std::string folder, const pb::SavedModel& model, ParameterStore& weights);

  const std::string& name_of(uint32_t item) const {
    return model_.job().dictionary().items().names(static_cast<int>(item));
  }
  /// Returns the items, from the most to the least often trained.
  NamedVectors items();
  /// Returns the users in the `test` files of `job`, which was resolved from this model.
  NamedVectors users(const Host& host, const pb::Job& job);
  /// Visits each of those users with their recommendations. If the search needs an index, the first
  /// call loads it from the model's folder, or builds it and tries to keep it there.
  Totals recommend(const Host& host, const pb::Job& job, const RecommendSettings& settings,
                   const Visit& visit);

 private:
  const ItemSearch& search_for(const Host& host, const pb::Job& job,
                               const RecommendSettings& settings);
  std::unique_ptr<ItemIndex> index_of(const Vectors& items, const Host& host, const pb::Job& job,
                                      size_t threads) const;

  std::string folder_;
  const pb::SavedModel& model_;
  Towers towers_;
  std::optional<ItemSearch> search_;
};

}  // namespace troupe::cli
