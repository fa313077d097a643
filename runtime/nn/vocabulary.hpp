#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/base/random.hpp"
#include "runtime/nn/item_catalogue.hpp"

namespace troupe {

/// A job's dictionary in the form that layers need: it finds ids, draws negatives and recognises
/// true triples. An id's number is its position in `ids`. It never changes, so threads can share
/// one.
class Vocabulary {
 public:
  Vocabulary() = default;
  Vocabulary(const pb::Dictionary& dictionary, const pb::Graph& graph);

  std::span<const uint64_t> ids() const { return ids_; }
  /// Returns the id's number, or nullopt if it is not in the vocabulary.
  std::optional<uint32_t> find(uint64_t id) const {
    const auto found = numbers_.find(id);
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
  }
  /// Whether embedding layers read this id. It is false for an id that --min-count leaves out.
  bool admits(uint64_t id) const { return !filters_ || numbers_.contains(id); }
  bool admits_all() const { return !filters_; }
  /// Returns the id's frequency, as a fraction of all the occurrences that were counted.
  float share(uint32_t number) const { return shares_[number]; }

  /// Draws a negative at random, and returns its number. The vocabulary must not be empty.
  uint32_t draw(Random& random) const {
    const uint64_t bits = random.next();
    const uint32_t number = scale_down(bits, static_cast<uint32_t>(aliases_.size()));
    return static_cast<uint32_t>(bits) < aliases_[number].below ? number : aliases_[number].other;
  }
  /// Returns the probability that `draw` gives this number.
  float chance(uint32_t number) const { return chances_[number]; }

  /// Whether the dictionary lists this triple as true.
  bool is_true(uint64_t head, uint64_t relation, uint64_t tail) const;

  const ItemCatalogue& items() const { return items_; }

 private:
  /// An entry of Walker's alias table. A draw picks an entry uniformly. It keeps that entry's own
  /// number if 32 random bits are less than `below`, and otherwise takes `other`.
  struct Alias {
    uint32_t below;
    uint32_t other;
  };
  void make_aliases();

  std::vector<uint64_t> ids_;
  absl::flat_hash_map<uint64_t, uint32_t> numbers_;
  bool filters_ = false;
  std::vector<float> shares_;
  std::vector<float> chances_;
  /// The alias table covers only ids with a count above 0, so entities that occur only in a test do
  /// not affect the draws.
  std::vector<Alias> aliases_;
  std::vector<uint64_t> triples_;
  /// Where each range of hashes starts in the sorted `triples_`. Hashes are spread evenly, so this
  /// leaves only a few to search.
  std::vector<uint32_t> triple_starts_;
  ItemCatalogue items_;
};

}  // namespace troupe
