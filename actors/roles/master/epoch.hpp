#pragma once

#include "actors/core/gather.hpp"
#include "actors/roles/master/membership.hpp"
#include "runtime/base/error.hpp"

namespace troupe {

/// A stretch of a job with one set of shards. What it waits for comes back through `update`, and is
/// dropped once the epoch is over. A failure is thrown there, which fails the job.
struct Epoch {
  using Change = std::function<void()>;

  Master::pointer self;
  Node& node;
  Membership& cluster;
  uint64_t number;
  /// By rank, once they are all there.
  std::vector<pb::NodeInfo> shards = {};
  std::function<void(const Change&)> update = {};

  /// Asks the shards from rank `first` up to `end`, and calls `then(replies)`.
  template <class Reply, class Request, class Then>
  void ask_shards(size_t first, size_t end, const Request& request, Then then) {
    gather<Reply>(
        self, [&](size_t i) { return cluster.reach<Shard>(id_of(shards[first + i])); },
        std::vector(end - first, request),
        [update = update, then](const std::vector<Reply>& replies) {
          update([&] { then(replies); });
        },
        [this, update = update, first](size_t i, const Refusal& refusal) {
          // Its node then joins anew, which ends the epoch.
          if (refusal.code == ErrorCode::kRoleIsDown) return;
          update([&] { throw Error("{}", with_origin(refusal.message, shards[first + i])); });
        });
  }
  template <class Reply, class Request, class Then>
  void ask_shards(const Request& request, Then then) {
    ask_shards<Reply>(0, shards.size(), request, std::move(then));
  }

  /// Commits the ledger, if there is one, after `work` and all that earlier epochs left to write.
  void write(Change then, Change work = {}) const {
    commit(
        self, node, std::move(work), [update = update, then = std::move(then)] { update(then); },
        [update = update](const std::string& why) { update([&] { throw Error("{}", why); }); });
  }

  void wait(Seconds time, Change then) const {
    after(self, std::chrono::ceil<std::chrono::milliseconds>(time),
          [update = update, then = std::move(then)] { update(then); });
  }
};

}  // namespace troupe
