#include "runtime/clients/cache_store.hpp"

#include <spdlog/spdlog.h>

#include "runtime/clients/cache_connections.hpp"
#include "runtime/clients/stderr_logs.hpp"
#include "runtime/data/cache/open_cache.hpp"
#include "runtime/host/machine.hpp"

namespace troupe {
namespace {

/// A write is split into requests of about kRequestBytes, and a read into requests of at most
/// kRequestKeys keys.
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
      throw UsageError(
          "a CacheStore needs the name of its dataset, which can be at most 4 KiB long");
    }
    if (options.nodes.empty()) {
      local_ = shared_cache(options.folder, options.capacity);
    } else if (options.folder.empty()) {
      connections_.emplace(options.nodes, options.security, options.check);
    } else {
      throw UsageError("a CacheStore takes `nodes` or a `folder`, but not both");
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
      throw UsageError("key {}: a key can be up to 4 KiB long, and a value up to 256 MiB",
                       quote(key));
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

  /// Returns the number of the dataset's keys, and an error message if a node is down.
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

  /// The keys that are still to be read from one node. `places` holds their positions in the call,
  /// in reverse order.
  struct NodeRead {
    size_t node = 0;
    std::vector<size_t> places = {};
    size_t keys_at_once = kRequestKeys;
    std::future<pb::CacheValues> reply = {};
  };

  /// Reads from all nodes at once. If a node's first answer has no room for all its keys, the rest
  /// are split into two halves, which are requested alternately. The node can then prepare one
  /// answer while the other is being read.
  void get_remote(const std::vector<std::string>& keys, std::vector<Value>& values) {
    std::vector<std::vector<size_t>> by_node(size());
    for (size_t i = keys.size(); i-- > 0;) by_node[connections_->node_for(keys[i])].push_back(i);
    std::deque<NodeRead> open;
    const auto ask_for = [&](NodeRead read) {
      if (read.places.empty()) return;
      google::protobuf::Arena arena;
      auto& request = *google::protobuf::Arena::CreateMessage<pb::CacheGet>(&arena);
      request.set_dataset(dataset_);
      for (size_t i = 1; i <= std::min(read.places.size(), read.keys_at_once); ++i)
        request.add_keys(keys[read.places[read.places.size() - i]]);
      read.reply = ask_cache<pb::CacheValues>(connections_->link(read.node), request);
      open.push_back(std::move(read));
    };
    for (size_t node = 0; node < size(); ++node) ask_for({node, std::move(by_node[node])});
    for (size_t taken = 0; !open.empty(); ++taken) {
      NodeRead read = std::move(open.front());
      open.pop_front();
      std::vector<size_t>& places = read.places;
      const size_t before = places.size();
      take(std::move(read.reply), places, values);
      read.keys_at_once = std::min(2 * (before - places.size()), kRequestKeys);
      if (taken < size()) {
        const auto middle = places.begin() + std::ssize(places) / 2;
        ask_for({read.node, {middle, places.end()}, read.keys_at_once});
        places.erase(middle, places.end());
      }
      ask_for(std::move(read));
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
  /// A store has either a local cache or connections to nodes. `shutdown` clears `local_`.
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
