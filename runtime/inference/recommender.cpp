#include "runtime/inference/recommender.hpp"

#include <algorithm>

#include "runtime/host/interruption.hpp"

namespace troupe {

std::vector<Ranking> Recommender::recommend(const pb::Batch& users, size_t top_k, size_t threads) {
  constexpr size_t kUsersInPart = 64;
  top_k = std::min<size_t>(top_k, towers_.catalogue().size());
  std::vector<Ranking> rankings(users.records());
  if (rankings.empty() || top_k == 0) return rankings;

  const Matrix& all = towers_.user_vectors(users);
  Vectors warm{all.width};
  std::vector<size_t> records;
  std::vector<HadItems> had;
  for (size_t record = 0; record < rankings.size(); ++record) {
    const std::span<const uint64_t> history = history_of(users, record);
    const float* vector = &all.values[record * all.width];
    // A user whose features are all new to the model has a vector of zeros.
    if (towers_.catalogue().is_cold(history, towers_.schema()) ||
        std::all_of(vector, vector + all.width, std::logical_not())) {
      rankings[record] = most_popular(top_k);
      ++cold_users_;
      continue;
    }
    warm.values.insert(warm.values.end(), vector, vector + all.width);
    records.push_back(record);
    had.push_back(known_items_in(history));
  }

  const auto search_part = [&](size_t part) {
    size_t next = part * kUsersInPart;
    const InputView some = warm.view().part(next, 0, kUsersInPart, warm.width);
    for (Ranking& ranking : search_.best(some, std::span(had).subspan(next, some.rows), top_k))
      rankings[records[next++]] = std::move(ranking);
  };
  const size_t parts = (records.size() + kUsersInPart - 1) / kUsersInPart;
  parts == 1 ? search_part(0) : run_side_by_side(parts, threads, search_part);
  return rankings;
}

std::span<const uint64_t> Recommender::history_of(const pb::Batch& users, size_t record) const {
  const Schema& schema = towers_.schema();
  if (!schema.history_slot) return {};
  const auto slot = static_cast<int>(record * schema.id_slots.size() + *schema.history_slot);
  const uint32_t begin = slot == 0 ? 0 : users.ends(slot - 1);
  return {users.ids().data() + begin, users.ends(slot) - begin};
}

HadItems Recommender::known_items_in(std::span<const uint64_t> history) const {
  HadItems had;
  for (const uint64_t id : history) {
    if (const auto item = towers_.catalogue().find(id)) had.push_back(*item);
  }
  std::ranges::sort(had);
  had.erase(std::unique(had.begin(), had.end()), had.end());
  return had;
}

Ranking Recommender::most_popular(size_t top_k) const {
  const auto events = static_cast<double>(std::max<uint64_t>(towers_.catalogue().total(), 1));
  Ranking ranking(top_k);
  for (uint32_t item = 0; item < top_k; ++item) {
    const auto count = static_cast<double>(towers_.catalogue().count(item));
    ranking[item] = {item, static_cast<float>(count / events)};
  }
  return ranking;
}

}  // namespace troupe
