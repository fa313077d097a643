#include "runtime/data/cache/cache.hpp"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/base/prefetch.hpp"
#include "runtime/base/random.hpp"

namespace troupe {
namespace {

constexpr const char* kCacheFolder = "troupe-cache";
constexpr const char* kHolderFile = "holder";
constexpr const char* kCacheHead = "head";
constexpr const char* kSizePrefix = "s";
constexpr const char* kValuePrefix = "v";
constexpr size_t kMaxHotValueBytes = size_t{512} << 10;
/// Answers are cut off at about this size, because a longer one would not stay in the CPU's cache
/// while it is copied.
constexpr size_t kMaxAnswerBytes = size_t{256} << 10;

/// Returns the bytes that an entry counts for against the cache's capacity.
uint64_t cost_of(const std::string& name, size_t value_bytes) {
  return 2 * name.size() + value_bytes + 64;
}

std::string dataset_of(const std::string& name) { return std::string(ByteCursor(name).sized()); }

}  // namespace

Cache::Cache(Disk& disk, const std::string& folder, uint64_t capacity, uint64_t random,
             const std::string& holder)
    : disk_(disk), folder_(folder), holder_(holder), capacity_(capacity), id_(random) {
  try {
    id_ = open();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kPermanent) throw;
    spdlog::warn("the cache cannot be used, so nothing is cached for now: {}", error.what());
  }
}

uint64_t Cache::open() {
  const std::string own = join_path(folder_, kCacheFolder);
  const std::string holder_file = join_path(own, kHolderFile);
  disk_.make_folder(own);
  if (!folder_lock_ && !(folder_lock_ = disk_.lock(own))) {
    throw Error(Refusal{
        fmt::format(
            "{}: this cache is in use by {}\n  wait for it, or choose another --cache", folder_,
            disk_.info(holder_file) ? read_small_file(disk_, holder_file) : "another process"),
        ErrorCode::kPermanent});
  }
  try {
    return open_store(own);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kPermanent) throw;
    if (!was_emptied_)
      spdlog::warn("the cache cannot be opened, so it is emptied: {}", error.what());
    remove_files();
    return open_store(own);
  }
}

uint64_t Cache::open_store(const std::string& own) {
  absl::Cleanup close_again = [this] { close(); };
  disk_.create(join_path(own, kHolderFile))->write(holder_);
  store_ = disk_.open_keys(own, KeyStore::Use::kCache);
  std::string head;
  append_number(head, kCacheVersion);
  append_number(head, id_);
  const auto stored = store_->read(kCacheHead);
  stored ? void(head = *stored) : store_->write({{kCacheHead, head}});
  ByteCursor rest(head);
  if (const auto version = rest.number<uint32_t>(); version != kCacheVersion) {
    throw Error(Refusal{
        fmt::format(
            "{}: it has format version {}, and this troupe reads up to {}\n  upgrade troupe", own,
            version, kCacheVersion),
        ErrorCode::kPermanent});
  }
  const auto stored_id = rest.number<uint64_t>();
  load_index();
  // The cache may have had a larger capacity before.
  KeyStore::Changes changes;
  evict(changes);
  if (!changes.empty()) store_->write(changes);
  std::move(close_again).Cancel();
  return stored_id;
}

void Cache::close() {
  store_ = nullptr;
  clear_index();
}

void Cache::remove_files() {
  was_emptied_ = true;
  const std::string own = join_path(folder_, kCacheFolder);
  for (const std::string& name : disk_.list(own)) {
    if (name != kHolderFile) disk_.remove(join_path(own, name));
  }
}

void Cache::clear_index() {
  sizes_.clear();
  keys_by_dataset_.clear();
  hot_.clear();
  bytes_ = 0;
}

void Cache::load_index() {
  clear_index();
  store_->scan(kSizePrefix, [&](std::string_view key, std::string_view size) {
    note(std::string(key.substr(1)), ByteCursor(size).number<uint32_t>());
  });
}

void Cache::note(const std::string& name, uint32_t size) {
  sizes_[name] = size;
  ++keys_by_dataset_[dataset_of(name)];
  bytes_ += cost_of(name, size);
}

Cache::Sizes::iterator Cache::forget(Sizes::iterator entry, KeyStore::Changes& changes) {
  const auto& [name, size] = *entry;
  changes[kSizePrefix + name] = changes[kValuePrefix + name] = std::nullopt;
  bytes_ -= cost_of(name, size);
  if (--keys_by_dataset_[dataset_of(name)] == 0) keys_by_dataset_.erase(dataset_of(name));
  hot_.erase(name);
  return sizes_.erase(entry);
}

void Cache::evict(KeyStore::Changes& changes) {
  for (auto next = sizes_.upper_bound(evicted_last_);
       bytes_ > capacity_ || sizes_.size() > kMaxKeys;) {
    if (next == sizes_.end()) next = sizes_.begin();
    evicted_last_ = next->first;
    next = forget(next, changes);
  }
}

void Cache::write(const KeyStore::Changes& changes) {
  try {
    if (!changes.empty()) store_->write(changes);
  } catch (const Error&) {
    recover();
    throw;
  }
}

void Cache::recover() {
  const uint64_t held = bytes_;
  try {
    load_index();
  } catch (const Error& error) {
    // Most likely the disk is full. The job may need its room for a checkpoint or the model.
    capacity_ = std::min(capacity_, held / 2);
    spdlog::warn("the cache is emptied, and holds at most {} MiB from now on: {}", capacity_ >> 20,
                 error.what());
    close();
    remove_files();
  }
}

void Cache::keep_hot(const std::string& name, const Value& value) {
  hot_[name] = value;
  hot_bytes_ += hot_order_.emplace_back(name, cost_of(name, value->size()) + 128).second;
  for (; hot_bytes_ > most_hot_; hot_order_.pop_front()) {
    hot_.erase(hot_order_.front().first);
    hot_bytes_ -= hot_order_.front().second;
  }
}

const std::string& Cache::name_for(std::string_view dataset, std::string_view key) {
  name_.clear();
  append_sized(name_, dataset);
  return name_ += key;
}

std::vector<Cache::Value> Cache::get(std::string_view dataset,
                                     std::span<const std::string_view> keys, size_t most_bytes) {
  const std::lock_guard lock(mutex_);
  return find_all(dataset, keys, most_bytes, true);
}

// Each step from a key to its bytes misses the CPU's cache, so every step is prefetched for all the
// keys before the next step begins.
std::vector<Cache::Value> Cache::find_all(std::string_view dataset,
                                          std::span<const std::string_view> keys, size_t most_bytes,
                                          bool from_disk) {
  for (const std::string_view key : keys) hot_.prefetch(name_for(dataset, key));
  for (const std::string_view key : keys) {
    if (const auto hot = hot_.find(name_for(dataset, key)); hot != hot_.end())
      prefetch(hot->second.get());
  }
  std::vector<Value> values;
  values.reserve(keys.size());
  for (size_t bytes = 0; values.size() < keys.size() && bytes <= most_bytes;) {
    const std::string& name = name_for(dataset, keys[values.size()]);
    const auto hot = hot_.find(name);
    const bool is_cold = hot == hot_.end() && sizes_.contains(name);
    if (is_cold && !from_disk) return {};
    const Value& value = values.emplace_back(is_cold             ? read(name)
                                             : hot == hot_.end() ? nullptr
                                                                 : hot->second);
    if (!value || value->empty()) continue;
    prefetch<CacheLevel::kL2>(value->data(), std::min<size_t>(value->size(), 1024));
    bytes += value->size();
  }
  return values;
}

Cache::Value Cache::read(const std::string& name) {
  try {
    auto stored = store_->read(kValuePrefix + name);
    Value value = stored ? std::make_shared<std::string>(std::move(*stored)) : nullptr;
    if (value && value->size() <= kMaxHotValueBytes) keep_hot(name, value);
    return value;
  } catch (const Error& error) {
    spdlog::warn("a cache entry cannot be read, and is treated as missing: {}", error.what());
    return nullptr;
  }
}

pb::CacheValues Cache::get(const pb::CacheGet& request) {
  pb::CacheValues answer;
  const std::vector<std::string_view> keys(request.keys().begin(), request.keys().end());
  for (const Value& value : get(request.dataset(), keys, kMaxAnswerBytes)) {
    answer.add_found(value != nullptr);
    if (value) answer.add_values(*value);
  }
  return answer;
}

bool Cache::get_at_once(const pb::CacheGet& request,
                        const std::function<void(const pb::CacheValues&)>& take) {
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  const std::vector<std::string_view> keys(request.keys().begin(), request.keys().end());
  const std::vector<Value> values = find_all(request.dataset(), keys, kMaxAnswerBytes, false);
  lock.unlock();
  if (values.empty()) return false;
  // A message on an arena does not free its fields, so it can borrow the cached values.
  google::protobuf::Arena arena;
  auto& answer = *google::protobuf::Arena::CreateMessage<pb::CacheValues>(&arena);
  for (const Value& value : values) {
    answer.add_found(value != nullptr);
    if (value) answer.mutable_values()->UnsafeArenaAddAllocated(const_cast<std::string*>(&*value));
  }
  take(answer);
  return true;
}

void Cache::set(const pb::CacheSet& request) {
  if (request.keys_size() != request.values_size()) throw Error("each key needs one value");
  const std::lock_guard lock(mutex_);
  if (!store_) open();
  KeyStore::Changes changes;
  for (int i = 0; i < request.keys_size(); ++i) {
    const std::string name = name_for(request.dataset(), request.keys(i));
    const auto size = static_cast<uint32_t>(request.values(i).size());
    if (const auto old = sizes_.find(name); old != sizes_.end()) forget(old, changes);
    if (cost_of(name, size) > capacity_) continue;
    note(name, size);
    append_number(changes[kSizePrefix + name].emplace(), size);
    changes[kValuePrefix + name] = request.values(i);
    if (size <= kMaxHotValueBytes) keep_hot(name, std::make_shared<std::string>(request.values(i)));
  }
  evict(changes);
  write(changes);
}

pb::CacheContent Cache::count(const pb::CacheCount& request) {
  const std::lock_guard lock(mutex_);
  if (request.clear_first()) {
    const std::string prefix = name_for(request.dataset(), "");
    KeyStore::Changes changes;
    for (auto next = sizes_.lower_bound(prefix);
         next != sizes_.end() && next->first.starts_with(prefix);) {
      next = forget(next, changes);
    }
    write(changes);
  }
  pb::CacheContent content;
  content.set_id(id_);
  const auto keys = keys_by_dataset_.find(request.dataset());
  content.set_keys(keys == keys_by_dataset_.end() ? 0 : keys->second);
  content.set_bytes(bytes_);
  content.set_capacity(capacity_);
  return content;
}

size_t cache_for(std::string_view key, size_t count, const std::function<uint64_t(size_t)>& id_of) {
  const uint64_t hash = count > 1 ? stable_hash(key) : 0;
  size_t best = 0;
  for (size_t i = 1; i < count; ++i) {
    if (mix(hash ^ id_of(i)) > mix(hash ^ id_of(best))) best = i;
  }
  return best;
}

}  // namespace troupe
