#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/base/random.hpp"

namespace troupe {

/// A job's dictionary, made ready for layers. It never changes, so threads share one.
class Vocabulary {
 public:
  Vocabulary() = default;
  Vocabulary(const pb::Dictionary& dictionary, const pb::Graph& graph);

  std::span<const uint64_t> ids() const { return ids_; }
  /// Empty for an id that is not in it.
  std::optional<uint32_t> find(uint64_t id) const {
    const auto found = numbers_.find(id);
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
  }
  /// Whether embedding layers read this id, or --min-count leaves it out.
  bool admits(uint64_t id) const { return !filters_ || numbers_.contains(id); }
  bool admits_all() const { return !filters_; }
  /// Of all the ids that were counted.
  float share(uint32_t number) const { return shares_[number]; }

  /// The number of a negative. It must have ids.
  uint32_t draw(Random& random) const {
    const uint64_t bits = random.next();
    const uint32_t number = scale_down(bits, static_cast<uint32_t>(aliases_.size()));
    return static_cast<uint32_t>(bits) < aliases_[number].below ? number : aliases_[number].other;
  }
  /// That a draw gives it.
  float chance(uint32_t number) const { return chances_[number]; }

  bool is_true(uint64_t head, uint64_t relation, uint64_t tail) const;

 private:
  /// Walker's method: a draw picks an entry evenly, and then it or its other.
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
  /// Only for the ids that were counted, so that a test's entities change no draw.
  std::vector<Alias> aliases_;
  std::vector<uint64_t> triples_;
  /// The hashes are even, so this says where those with each prefix start.
  std::vector<uint32_t> triple_starts_;
};

}  // namespace troupe
