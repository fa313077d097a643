#include "runtime/data/cache/cache.hpp"
#include "actors/core/own_thread.hpp"
#include "actors/node/node.hpp"

namespace troupe {
namespace {

template <class Work>
auto or_refusal(Work work) -> caf::result<decltype(work())> {
  try {
    return work();
  } catch (const Error& error) {
    return to_error(error.what());
  }
}

CacheNode::behavior_type cache_behavior(CacheNode::pointer self,
                                        const std::shared_ptr<Cache>& cache) {
  explain_exceptions(self);
  return {[cache](const pb::CacheGet& request) { return cache->get(request); },
          [cache](const pb::CacheSet& request) {
            return or_refusal([&] {
              cache->set(request);
              return pb::CacheValues();
            });
          },
          [cache](const pb::CacheCount& request) {
            return or_refusal([&] { return cache->count(request); });
          }};
}

}  // namespace

// The cache actor gets its own thread because it waits for the disk itself. Not using a worker
// keeps requests in order and saves a message.
CacheNode spawn_cache(const std::shared_ptr<Node>& node) {
  return node->threads == Threads::kOwn
             ? spawn_on_own_thread(node->system, cache_behavior, node->settings.cache)
             : node->system.spawn(cache_behavior, node->settings.cache);
}

}  // namespace troupe
