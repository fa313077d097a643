#include "apps/cli/jobs/saved_towers.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/data/events/user_histories.hpp"
#include "runtime/data/input/remote_folder.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/inference/recommender.hpp"
#include "runtime/storage/index_file.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {

RecommendSettings RecommendSettings::of(const Arguments& arguments) {
  RecommendSettings settings;
  settings.top_k = arguments.count("--top-k", 10, 1, UINT32_MAX);
  settings.threads = arguments.count("--threads", usable_cores(), 1, 1024);
  if (arguments.has("--exact")) settings.most_exact_items = SIZE_MAX;
  return settings;
}

SavedTowers::SavedTowers(std::string folder, const pb::SavedModel& model, ParameterStore& weights)
    : folder_(std::move(folder)),
      model_(model),
      towers_(model.job(),
              std::make_shared<Vocabulary>(model.job().dictionary(), model.job().graph()),
              [&weights](Exchange& exchange) { weights.pull(exchange, Unseen::kZeros); }) {}

NamedVectors SavedTowers::items() {
  const auto& names = model_.job().dictionary().items().names();
  return {{names.begin(), names.end()}, towers_.item_vectors()};
}

NamedVectors SavedTowers::users(const Host& host, const pb::Job& job) {
  NamedVectors users;
  for_each_user_batch(host, job, [&](const UserBatch& batch) {
    InterruptionCheck::poll();
    users.names.insert(users.names.end(), batch.names.begin(), batch.names.end());
    users.vectors.append(towers_.user_vectors(batch.records));
  });
  if (users.names.empty()) users.vectors.width = towers_.item_vectors().width;
  return users;
}

SavedTowers::Totals SavedTowers::recommend(const Host& host, const pb::Job& job,
                                           const RecommendSettings& settings, const Visit& visit) {
  Totals totals;
  // The search is prepared only once the data has been read, so that a bad row is reported early.
  std::optional<Recommender> recommender;
  for_each_user_batch(host, job, [&](const UserBatch& batch) {
    InterruptionCheck::poll();
    if (!recommender) {
      const ItemSearch& search = search_for(host, job, settings);
      totals.is_exact = search.is_exact();
      recommender.emplace(towers_, search);
    }
    const auto start = host.clock.now();
    const auto rankings = recommender->recommend(batch.records, settings.top_k, settings.threads);
    totals.seconds += std::chrono::duration<double>(host.clock.now() - start).count();
    totals.users += rankings.size();
    totals.cold_users = recommender->cold_users();
    for (size_t user = 0; user < rankings.size(); ++user) visit(batch.names[user], rankings[user]);
  });
  if (totals.users == 0) spdlog::warn("the data has no users, so nothing is recommended");
  if (totals.cold_users > 0) {
    spdlog::warn("{} of {} users had no item that the model knows, and got the most popular items",
                 totals.cold_users, totals.users);
  }
  return totals;
}

const ItemSearch& SavedTowers::search_for(const Host& host, const pb::Job& job,
                                          const RecommendSettings& settings) {
  const bool is_exact = towers_.catalogue().size() <= settings.most_exact_items;
  if (search_ && search_->is_exact() == is_exact) return *search_;
  search_.reset();
  Vectors items = towers_.item_vectors();
  auto index = is_exact ? nullptr : index_of(items, host, job, settings.threads);
  return search_.emplace(std::move(items), std::move(index));
}

std::unique_ptr<ItemIndex> SavedTowers::index_of(const Vectors& items, const Host& host,
                                                 const pb::Job& job, size_t threads) const {
  const IndexFile file(host.disk, folder_, model_digest(model_), model_.job().dictionary().items());
  if (auto kept = load_kept_index([&] { return file.find(); }, items.width)) return kept;
  spdlog::info(
      "building an index of {} items, which can take minutes; --exact searches without one",
      items.size());
  auto index = std::make_unique<ItemIndex>(items, threads);
  if (RemoteFolder::at(host, folder_, job.input())) {
    spdlog::warn(
        "the index of a remote model is not kept\n  to keep it, use a local copy of the model");
    return index;
  }
  try {
    file.replace([&](const std::string& path) { index->save(path); });
  } catch (const Error& error) {
    InterruptionCheck::poll();
    spdlog::warn(
        "the index is not kept, and will be built again: {}\n  to keep it, put the model in a "
        "folder that you can write to",
        error.what());
  }
  return index;
}

}  // namespace troupe::cli
