// Times batched reads from a cache node, from a cache in this process, and from Redis, and prints
// the three median times as JSON. The arguments are the node's HOST:PORT, the loopback port of
// Redis, and the size of a value in bytes.

#include <hiredis/hiredis.h>
#include <malloc.h>

#include <array>
#include <cstdio>
#include <functional>

#include "runtime/base/random.hpp"
#include "runtime/clients/cache_store.hpp"
#include "timing.hpp"

namespace troupe {
namespace {

using Keys = std::vector<std::string>;

class Redis {
 public:
  explicit Redis(int port) : context_(redisConnect("127.0.0.1", port), redisFree) {
    if (!context_ || context_->err != 0) throw Error("cannot reach Redis");
    // With no limit, hiredis keeps its buffer from one reply to the next.
    context_->reader->maxbuf = 0;
  }

  /// Sends a command, and returns the total size of the reply's elements.
  size_t call(const char* command, const Keys& words) {
    std::vector<const char*> starts{command};
    std::vector<size_t> sizes{std::string_view(command).size()};
    for (const std::string& word : words) {
      starts.push_back(word.data());
      sizes.push_back(word.size());
    }
    const std::unique_ptr<redisReply, void (*)(void*)> reply(
        static_cast<redisReply*>(redisCommandArgv(context_.get(), static_cast<int>(starts.size()),
                                                  starts.data(), sizes.data())),
        freeReplyObject);
    if (!reply || reply->type == REDIS_REPLY_ERROR) throw Error("Redis refuses {}", command);
    size_t bytes = 0;
    for (size_t i = 0; i < reply->elements; ++i) bytes += reply->element[i]->len;
    return bytes;
  }

 private:
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
};

size_t bytes_read(CacheStore& store, const Keys& keys) {
  size_t bytes = 0;
  for (const CacheStore::Value& value : store.mget(keys)) bytes += value ? value->size() : 0;
  return bytes;
}

void race_redis(const std::string& node, int port, uint32_t value_bytes) {
  constexpr size_t kBatch = 64;
  const uint32_t count = (100 << 20) / value_bytes;
  CacheStore remote({"bench", {node}});
  CacheStore local({"bench"});
  Redis redis(port);
  Random random{1};
  std::string value(value_bytes, 0);
  for (uint32_t key = 0; key < count;) {
    std::map<std::string, std::string> entries;
    Keys pairs;
    for (; key < count && entries.size() < kBatch; ++key) {
      for (char& byte : value) byte = static_cast<char>(random.below(256));
      entries[std::to_string(key)] = value;
      pairs.insert(pairs.end(), {std::to_string(key), value});
    }
    remote.mset(entries);
    local.mset(entries);
    redis.call("MSET", pairs);
  }

  const std::array<std::function<size_t(const Keys&)>, 3> sides{
      [&](const Keys& keys) { return bytes_read(remote, keys); },
      [&](const Keys& keys) { return bytes_read(local, keys); },
      [&](const Keys& keys) { return redis.call("MGET", keys); }};
  std::array<Timings, 3> times;
  Keys keys(kBatch);
  for (size_t burst = 0; burst < 30; ++burst) {
    for (uint32_t batch = 0; batch < count / kBatch; ++batch) {
      for (std::string& key : keys) key = std::to_string(random.below(count));
      times.at(burst % 3).time([&] {
        if (sides.at(burst % 3)(keys) != kBatch * value_bytes) throw Error("a value is missing");
      });
    }
  }
  fmt::print("{{\"node\": {}, \"in process\": {}, \"Redis\": {}}}\n", times[0].median(),
             times[1].median(), times[2].median());
}

}  // namespace
}  // namespace troupe

int main(int argc, char** argv) try {
  if (argc != 4) throw troupe::Error("usage: cache_turn HOST:PORT REDIS-PORT BYTES");
  // Without these settings, every contestant would spend its time faulting in the pages that malloc
  // gave back after the last batch.
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  troupe::race_redis(argv[1], std::stoi(argv[2]), static_cast<uint32_t>(std::stoul(argv[3])));
} catch (const std::exception& exception) {
  std::fprintf(stderr, "%s\n", exception.what());
  return 1;
}
