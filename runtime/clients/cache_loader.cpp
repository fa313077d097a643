#include "runtime/clients/cache_loader.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

BatchFetcher::~BatchFetcher() {
  try {
    flush();
  } catch (const std::exception& error) {
    spdlog::warn("{}", error.what());
  }
}

std::vector<CacheStore::Value> BatchFetcher::read(const std::vector<std::string>& keys) {
  std::vector<std::string> asked;
  for (const std::string& key : keys) {
    if (!unwritten_.contains(key)) asked.push_back(key);
  }
  std::vector<CacheStore::Value> stored = store_.mget(asked);
  std::vector<CacheStore::Value> values;
  values.reserve(keys.size());
  for (auto next = stored.begin(); const std::string& key : keys) {
    values.push_back(unwritten_.contains(key) ? unwritten_.at(key) : std::move(*next++));
  }
  return values;
}

void BatchFetcher::write(const std::string& key, std::string value) {
  constexpr size_t kMaxUnwrittenBytes = size_t{64} << 20;
  bytes_ += value.size();
  unwritten_[key] = std::move(value);
  if (unwritten_.size() >= writes_ || bytes_ >= kMaxUnwrittenBytes) flush();
}

void BatchFetcher::flush() {
  bytes_ = 0;
  store_.mset(std::exchange(unwritten_, {}));
}

std::string CacheLoader::get(const std::string& key, const Load& load) {
  return std::move(get_many({key}, load)[0]);
}

std::vector<std::string> CacheLoader::get_many(const std::vector<std::string>& keys,
                                               const Load& load) {
  std::vector<CacheStore::Value> found = fetcher_.read(keys);
  std::vector<std::string> values(keys.size());
  std::map<std::string_view, size_t> loaded;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (found[i]) {
      values[i] = std::move(*found[i]);
    } else if (const auto [first, is_new] = loaded.emplace(keys[i], i); is_new) {
      fetcher_.write(keys[i], values[i] = load(keys[i]));
    } else {
      values[i] = values[first->second];
    }
  }
  return values;
}

CacheStore& CacheLoader::store() {
  fetcher_.flush();
  return store_;
}

std::vector<std::string> CachedDataset::get_many(const std::vector<size_t>& indices) {
  std::vector<std::string> keys;
  for (const size_t index : indices) {
    if (index >= size_) throw UsageError("there is no sample {} among {}", index, size_);
    keys.push_back(std::to_string(index));
  }
  return loader_.get_many(keys, [this](const std::string& key) { return load_(std::stoull(key)); });
}

}  // namespace troupe
