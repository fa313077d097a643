#include "runtime/nn/losses/ranking.hpp"

namespace troupe {
namespace {

pb::Ranks sums_of(const std::vector<uint64_t>& ranks) {
  pb::Ranks sums;
  sums.set_count(ranks.size());
  for (const uint64_t rank : ranks) {
    sums.set_reciprocals(sums.reciprocals() + 1 / static_cast<double>(rank));
    sums.set_sum(sums.sum() + rank);
    sums.set_within_1(sums.within_1() + (rank <= 1 ? 1 : 0));
    sums.set_within_3(sums.within_3() + (rank <= 3 ? 1 : 0));
    sums.set_within_10(sums.within_10() + (rank <= 10 ? 1 : 0));
  }
  return sums;
}

}  // namespace

pb::Ranks rank_answers(const Step& step, Similarity similarity, const Matrix& queries,
                       const GatheredRows& answers, const GatheredRows& candidates,
                       const std::function<bool(size_t, uint64_t)>& is_right) {
  constexpr size_t kAtOnce = 512;
  std::vector<float> to_beat(queries.records);
  for (size_t i = 0; i < queries.records; ++i) {
    score_pairs(similarity, queries.value().part(i, 0, 1, queries.width),
                answers.value().part(i, 0, 1, queries.width), {&to_beat[i], 1, 1});
  }
  std::vector<uint64_t> ranks(queries.records, 1);
  GatheredRows some(candidates.table, candidates.width);
  Floats scores(queries.records * kAtOnce);
  for (size_t first = 0; first < candidates.ids.size(); first += kAtOnce) {
    const size_t count = std::min(kAtOnce, candidates.ids.size() - first);
    some.numbers.assign(&candidates.numbers[first], &candidates.numbers[first] + count);
    some.gather(step);
    score_pairs(similarity, queries.value(), some.value(), {scores.data(), queries.records, count});
    for (size_t i = 0; i < queries.records; ++i) {
      const float* own = &scores[i * count];
      const float bar = to_beat[i];
      int below = 0;
#pragma omp simd reduction(+ : below)
      for (size_t j = 0; j < count; ++j) below += own[j] < bar ? 1 : 0;
      for (size_t j = 0; std::cmp_less(below, count) && j < count; ++j) {
        if (own[j] < bar) continue;
        const uint64_t id = candidates.ids[first + j];
        ranks[i] += id != answers.ids[i] && !is_right(i, id) ? 1 : 0;
      }
    }
  }
  return sums_of(ranks);
}

}  // namespace troupe
