#include "runtime/clients/cache_store.hpp"

#include <spdlog/spdlog.h>

#include "runtime/clients/cache_connections.hpp"
#include "runtime/clients/stderr_logs.hpp"
#include "runtime/data/cache/open_cache.hpp"
#include "runtime/host/machine.hpp"

namespace troupe {
namespace {

/// A write is cut at this size, and a read at so many keys.
constexpr size_t kRequestBytes = size_t{16} << 20;
constexpr size_t kRequestKeys = 4096;

std::shared_ptr<Cache> shared_cache(const std::string& folder, uint64_t capacity) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<Cache>> open;
  if (folder.empty()) return open_cache("temp", capacity);
  const std::lock_guard lock(mutex);
  std::weak_ptr<Cache>& known = open[absolute_path(folder)];
  std::shared_ptr<Cache> cache = known.lock();
  if (!cache) known = cache = open_cache(absolute_path(folder), capacity);
  return cache;
}

template <class Reply>
std::future<Reply> ask_cache(const std::shared_ptr<Link>& link, const WireMessage& request) {
  return link ? link->ask<Reply>(request) : std::future<Reply>();
}

}  // namespace

class CacheStore::Parts {
 public:
  explicit Parts(const CacheOptions& options) : dataset_(options.dataset) {
    if (dataset_.empty() || dataset_.size() > Cache::kMaxKeyBytes) {
      throw UsageError("a CacheStore needs the name of its dataset, of up to 4 KiB");
    }
    if (options.nodes.empty()) {
      local_ = shared_cache(options.folder, options.capacity);
    } else if (options.folder.empty()) {
      connections_.emplace(options.nodes, options.security, options.check);
    } else {
      throw UsageError("a CacheStore has either `nodes` or a `folder`");
    }
  }

  std::vector<Value> get(const std::vector<std::string>& keys) {
    std::vector<Value> values(keys.size());
    if (connections_) {
      get_remote(keys, values);
    } else if (const auto cache = local_.load()) {
      const std::vector<std::string_view> views(keys.begin(), keys.end());
      for (size_t i = 0; const Cache::Value& value : cache->get(dataset_, views, SIZE_MAX)) {
        if (value) values[i] = *value;
        ++i;
      }
    } else {
      failed_reads_ += keys.size();
    }
    const auto found = static_cast<size_t>(std::ranges::count_if(values, &Value::has_value));
    hits_ += found;
    misses_ += keys.size() - found;
    return values;
  }

  void set(std::map<std::string, std::string>&& entries) {
    for (const auto& [key, value] : entries) {
      if (key.size() <= Cache::kMaxKeyBytes && value.size() <= Cache::kMaxValueBytes) continue;
      throw UsageError("key {}: a key has up to 4 KiB, and a value up to 256 MiB", quote(key));
    }
    std::vector<std::pair<pb::CacheSet, size_t>> requests(size());
    for (auto& [key, value] : entries) {
      const size_t node = connections_ ? connections_->node_for(key) : 0;
      auto& [request, bytes] = requests[node];
      bytes += key.size() + value.size();
      request.add_keys(key);
      request.add_values(std::move(value));
      if (bytes > kRequestBytes) send(node, std::exchange(requests[node], {}).first);
    }
    for (size_t node = 0; node < size(); ++node) send(node, std::move(requests[node].first));
  }

  /// Returns the keys, and what is wrong with a node that is down.
  std::pair<uint64_t, std::optional<std::string>> count(bool clear_first) {
    pb::CacheCount request;
    request.set_dataset(dataset_);
    request.set_clear_first(clear_first);
    std::pair<uint64_t, std::optional<std::string>> result;
    for (size_t node = 0; node < size(); ++node) {
      try {
        result.first += (connections_ ? connections_->await(ask_cache<pb::CacheContent>(
                                            connections_->link(node, true), request))
                                      : local()->count(request))
                            .keys();
      } catch (const Error& error) {
        result.second = fmt::format("{}: {}", name(node), error.what());
      }
    }
    return result;
  }

  void shutdown() {
    local_.store(nullptr);
    for (size_t node = 0; connections_ && node < size(); ++node) {
      if (const auto link = connections_->link(node, true)) link->tell(pb::Exit());
    }
  }

  CacheCounts counts() const { return {hits_, misses_, failed_reads_, failed_writes_}; }

 private:
  size_t size() const { return connections_ ? connections_->size() : 1; }
  std::string name(size_t node) const {
    return connections_ ? "the cache at " + connections_->address(node) : "the cache";
  }

  std::shared_ptr<Cache> local() const {
    if (auto cache = local_.load()) return cache;
    throw Error("it was shut down");
  }

  void send(size_t node, pb::CacheSet request) {
    if (request.keys().empty()) return;
    request.set_dataset(dataset_);
    try {
      connections_
          ? void(connections_->await(ask_cache<pb::CacheValues>(connections_->link(node), request)))
          : local()->set(request);
    } catch (const Error& error) {
      if (failed_writes_.fetch_add(static_cast<uint64_t>(request.keys_size())) > 0) return;
      spdlog::warn("{} drops writes: {}", name(node), error.what());
    }
  }

  /// Keys to ask one node for, by their places from last to first.
  struct Errand {
    size_t node = 0;
    std::vector<size_t> places = {};
    size_t keys_at_once = kRequestKeys;
    std::future<pb::CacheValues> reply = {};
  };

  /// Asks all nodes at once. Keys that an answer had no room for are asked in two halves, in turn,
  /// so that the node makes one answer while the other is read.
  void get_remote(const std::vector<std::string>& keys, std::vector<Value>& values) {
    std::vector<std::vector<size_t>> by_node(size());
    for (size_t i = keys.size(); i-- > 0;) by_node[connections_->node_for(keys[i])].push_back(i);
    std::deque<Errand> open;
    const auto ask_for = [&](Errand errand) {
      if (errand.places.empty()) return;
      google::protobuf::Arena arena;
      auto& request = *google::protobuf::Arena::CreateMessage<pb::CacheGet>(&arena);
      request.set_dataset(dataset_);
      for (size_t i = 1; i <= std::min(errand.places.size(), errand.keys_at_once); ++i)
        request.add_keys(keys[errand.places[errand.places.size() - i]]);
      errand.reply = ask_cache<pb::CacheValues>(connections_->link(errand.node), request);
      open.push_back(std::move(errand));
    };
    for (size_t node = 0; node < size(); ++node) ask_for({node, std::move(by_node[node])});
    for (size_t taken = 0; !open.empty(); ++taken) {
      Errand errand = std::move(open.front());
      open.pop_front();
      std::vector<size_t>& places = errand.places;
      const size_t before = places.size();
      take(std::move(errand.reply), places, values);
      errand.keys_at_once = std::min(2 * (before - places.size()), kRequestKeys);
      if (taken < size()) {
        const auto middle = places.begin() + std::ssize(places) / 2;
        ask_for({errand.node, {middle, places.end()}, errand.keys_at_once});
        places.erase(middle, places.end());
      }
      ask_for(std::move(errand));
    }
  }

  void take(std::future<pb::CacheValues> reply, std::vector<size_t>& places,
            std::vector<Value>& values) {
    try {
      pb::CacheValues answer = connections_->await(std::move(reply));
      if (answer.found().empty() || std::cmp_greater(answer.found_size(), places.size()) ||
          std::ranges::count(answer.found(), true) != answer.values_size()) {
        throw Error("its answer does not fit");
      }
      for (auto value = answer.mutable_values()->begin(); const bool found : answer.found()) {
        if (found) values[places.back()] = std::move(*value++);
        places.pop_back();
      }
    } catch (const Error&) {
      failed_reads_ += std::exchange(places, {}).size();
    }
  }

  std::string dataset_;
  /// One of these is set.
  std::atomic<std::shared_ptr<Cache>> local_;
  std::optional<CacheConnections> connections_;
  std::atomic<uint64_t> hits_ = 0;
  std::atomic<uint64_t> misses_ = 0;
  std::atomic<uint64_t> failed_reads_ = 0;
  std::atomic<uint64_t> failed_writes_ = 0;
};

CacheStore::CacheStore(const CacheOptions& options) : parts_(std::make_unique<Parts>(options)) {}

CacheStore::~CacheStore() = default;

std::vector<CacheStore::Value> CacheStore::mget(const std::vector<std::string>& keys) {
  return parts_->get(keys);
}

void CacheStore::mset(std::map<std::string, std::string> entries) {
  parts_->set(std::move(entries));
}

uint64_t CacheStore::num_keys() { return parts_->count(false).first; }

void CacheStore::clear() {
  if (const auto failure = parts_->count(true).second) throw Error("cannot clear {}", *failure);
}

bool CacheStore::status() { return !parts_->count(false).second; }

void CacheStore::shutdown() { parts_->shutdown(); }

CacheCounts CacheStore::counts() const { return parts_->counts(); }

}  // namespace troupe
