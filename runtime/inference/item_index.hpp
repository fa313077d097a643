#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "runtime/inference/towers.hpp"

namespace troupe {

/// With more items than this, a search goes through an index by default.
inline constexpr size_t kMostExactItems = 100'000;

/// A graph of items (HNSW, from hnswlib) that finds most of the items with the highest dot product
/// without visiting them all. It never changes, so threads can share one.
class ItemIndex {
 public:
  /// Builds the index. With more than one thread, the graph depends on their timing.
  ItemIndex(const Vectors& items, size_t threads);
  /// Loads a file that `save` wrote for vectors of this width. hnswlib trusts the file, so the
  /// caller must have verified it.
  ItemIndex(const std::string& path, size_t width);
  ~ItemIndex();

  /// Writes the index to a local file. Throws if it cannot write all of it.
  void save(const std::string& path) const;
  /// Returns the numbers of up to `count` items that score high for `user`, best first. The larger
  /// `count` is, the likelier the first of them are the true best.
  std::vector<uint32_t> candidates(const float* user, size_t count) const;

 private:
  struct Graph;
  std::unique_ptr<Graph> graph_;
};

/// Returns the index whose verified file `find` names, or null if there is none that can be read.
std::unique_ptr<ItemIndex> load_kept_index(const std::function<std::optional<std::string>()>& find,
                                           size_t width);

}  // namespace troupe
