#include "runtime/nn/vocabulary.hpp"

#include <cmath>
#include <numeric>

#include "runtime/data/records/loss_needs.hpp"

namespace troupe {

Vocabulary::Vocabulary(const pb::Dictionary& dictionary, const pb::Graph& graph)
    : ids_(dictionary.ids().begin(), dictionary.ids().end()),
      triples_(dictionary.triples().begin(), dictionary.triples().end()),
      triple_starts_(triples_.size() / 4 + 2),
      items_(dictionary.items()) {
  const LossNeeds needs(graph);
  filters_ = !ids_.empty() && needs.drawn_from.empty();
  numbers_.reserve(ids_.size());
  for (const uint64_t id : ids_) numbers_.emplace(id, static_cast<uint32_t>(numbers_.size()));

  const auto& counts = dictionary.counts();
  const auto weight = [&](uint64_t count) {
    return count == 0 ? 0 : std::pow(static_cast<double>(count), needs.power);
  };
  const auto total =
      static_cast<double>(std::accumulate(counts.begin(), counts.end(), uint64_t{0}));
  const double weights =
      std::transform_reduce(counts.begin(), counts.end(), 0.0, std::plus(), weight);
  for (const uint64_t count : counts) {
    shares_.push_back(static_cast<float>(static_cast<double>(count) / total));
    chances_.push_back(static_cast<float>(weight(count) / weights));
    if (count > 0) aliases_.push_back({UINT32_MAX, static_cast<uint32_t>(aliases_.size())});
  }
  make_aliases();

  for (const uint64_t hash : triples_)
    ++triple_starts_[1 + scale_down(hash, static_cast<uint32_t>(triple_starts_.size() - 1))];
  std::partial_sum(triple_starts_.begin(), triple_starts_.end(), triple_starts_.begin());
}

void Vocabulary::make_aliases() {
  std::vector<double> left;
  std::vector<uint32_t> poor;
  std::vector<uint32_t> rich;
  for (uint32_t number = 0; number < aliases_.size(); ++number) {
    left.push_back(chances_[number] * static_cast<double>(aliases_.size()));
    (left.back() < 1 ? poor : rich).push_back(number);
  }
  while (!poor.empty() && !rich.empty()) {
    const uint32_t taker = poor.back();
    const uint32_t giver = rich.back();
    poor.pop_back();
    aliases_[taker] = {static_cast<uint32_t>(std::max(left[taker], 0.0) * 0x1p32), giver};
    if ((left[giver] -= 1 - left[taker]) >= 1) continue;
    rich.pop_back();
    poor.push_back(giver);
  }
}

bool Vocabulary::is_true(uint64_t head, uint64_t relation, uint64_t tail) const {
  if (triples_.empty()) return false;
  const uint64_t hash = hash_of_triple(head, relation, tail);
  const uint32_t prefix = scale_down(hash, static_cast<uint32_t>(triple_starts_.size() - 1));
  return std::binary_search(triples_.begin() + triple_starts_[prefix],
                            triples_.begin() + triple_starts_[prefix + 1], hash);
}

}  // namespace troupe
