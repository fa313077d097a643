#include "actors/roles.hpp"
#include "runtime/kv/kv_rows.hpp"

namespace troupe {
namespace {

using KvTables = std::map<std::string, std::unique_ptr<KvRows>>;

/// Whatever goes wrong, in a user's rule too, is an error to that caller alone.
template <class Work>
auto guarded(Work work) -> caf::result<decltype(work())> {
  try {
    return work();
  } catch (const std::exception& exception) {
    return to_error(explain(exception));
  } catch (...) {
    return to_error("the push rule threw something that is no std::exception");
  }
}

template <class Request>
KvRows& find(KvTables& tables, const Request& request) {
  const auto found = tables.find(request.table());
  if (found != tables.end() && found->second->generation() == request.generation()) {
    return *found->second;
  }
  throw Error("table {} was lost with a server\n  connect anew", quote(request.table()));
}

KvShard::behavior_type kv_shard_behavior(const std::shared_ptr<Node>& node) {
  auto tables = std::make_shared<KvTables>();
  return {[=](const pb::KvMake& make) {
            return guarded([&] {
              auto rows = std::make_unique<KvRows>(make.table(), node->settings.push_rules);
              (*tables)[make.table().name()] = std::move(rows);
              return pb::Ready();
            });
          },
          [=](const pb::KvPull& pull) {
            return guarded([&] { return find(*tables, pull).pull(pull); });
          },
          [=](const pb::KvPush& push) {
            return guarded([&] {
              find(*tables, push).push(push);
              return pb::Ready();
            });
          }};
}

}  // namespace

// It does the work itself, to keep the order and save a hop, so it gets a thread.
KvShard spawn_kv_shard(const std::shared_ptr<Node>& node) {
  return node->threads == Threads::kOwn ? node->system.spawn<caf::detached>(kv_shard_behavior, node)
                                        : node->system.spawn(kv_shard_behavior, node);
}

}  // namespace troupe
