#include <spdlog/spdlog.h>

#include "actors/core/own_thread.hpp"
#include "actors/node/node.hpp"
#include "runtime/kv/kv_journal.hpp"

namespace troupe {
namespace {

/// Changes that arrive while the disk is busy are synced together, up to this many bytes.
constexpr size_t kMaxUnsyncedBytes = size_t{64} << 20;

class KvShardState {
 public:
  KvShardState(KvShard::pointer self, std::shared_ptr<Node> node)
      : self_(self), node_(std::move(node)) {}
  KvShardState(const KvShardState&) = delete;
  KvShardState& operator=(const KvShardState&) = delete;
  ~KvShardState() {
    drop(send_again());
    for (const Early& request : early_) request.refuse(send_again());
  }

  void learn(const pb::KvMembership& membership) {
    sync();
    joined_ = membership.joined();
    // The tables are dropped if the node joins with another state folder than before. They are also
    // dropped if it loses the master and has no state folder, because the master has then written
    // them off.
    if (joined_ ? membership.state() != state_ : state_.empty()) drop(send_again());
    if (!joined_) return;
    state_ = membership.state();
    for (const Early& request : std::exchange(early_, {})) request.serve();
  }

  template <class Reply, class Request>
  Promise<Reply> take(Request request) {
    auto promise = promise_of<Reply>(self_);
    if (joined_) {
      guarded(std::move(request), promise);
    } else {
      early_.push_back({[=, this, request = std::move(request)] { guarded(request, promise); },
                        refuse(promise)});
    }
    return promise;
  }

 private:
  /// A request that arrived before the node had joined the master. It is served after the join.
  struct Early {
    std::function<void()> serve;
    std::function<void(Refusal)> refuse;
  };
  /// The answer to a change, which is held back until the change is on disk.
  struct Unsynced {
    Promise<pb::Ready> promise;
    std::optional<Refusal> refusal;
  };

  template <class Request, class Reply>
  void guarded(Request request, const Promise<Reply>& promise) {
    try {
      if (!tables_) open();
      serve(std::move(request), promise);
    } catch (const std::exception& exception) {
      refuse(promise)(refusal_for(exception));
    }
  }

  void open() {
    auto tables =
        std::make_unique<KvTables>(node_->settings.push_rules, node_->settings.hosted_rows);
    if (!state_.empty()) {
      const pb::NodeInfo& info = node_->settings.info;
      journal_.emplace(node_->host.disk, join_path(state_, fmt::format("kv-{}", info.rank())),
                       info.id(), *tables);
    }
    tables_ = std::move(tables);
  }

  void serve(const KvPullRequest& pull, const Promise<KvPullReply>& rows) {
    if (journal_ && !journal_->is_owner()) {
      drop(send_again());
      throw Error(send_again());
    }
    deliver(rows)(tables_->pull(pull));
  }

  void serve(const pb::KvMake& make, const Promise<pb::Ready>& made) {
    if (journal_ && !journal_->is_owner()) {
      drop(send_again());
      open();
    }
    tables_->make(make.table());
    pb::KvEntry entry;
    *entry.mutable_make() = make.table();
    answer(std::move(entry), {made, std::nullopt});
  }

  void serve(const KvPushRequest& push, const Promise<pb::Ready>& pushed) {
    const PushedRows rows = rows_in(push);
    std::optional<Refusal> refusal;
    try {
      tables_->push(push.head, rows);
    } catch (const Error& error) {
      // A refused push may have changed some rows, so it goes into the journal too.
      refusal = refusal_for(error);
    }
    pb::KvEntry entry;
    if (journal_) {
      pb::KvPush& kept = *entry.mutable_push() = push.head;
      kept.clear_ids_in_payload();
      kept.mutable_ids()->Add(rows.ids.begin(), rows.ids.end());
      kept.mutable_values()->Add(rows.values.begin(), rows.values.end());
    }
    answer(std::move(entry), {pushed, refusal});
  }

  /// Adds `change` to the journal, and sends `answer` once the journal has been synced. With no
  /// journal, it answers at once.
  void answer(pb::KvEntry change, Unsynced answer) {
    unsynced_.push_back(std::move(answer));
    if (!journal_) return sync();
    unsynced_bytes_ += change.ByteSizeLong();
    journal_->add(std::move(change));
    if (unsynced_bytes_ > kMaxUnsyncedBytes) return sync();
    if (unsynced_.size() == 1) tell(self_, self_, Chore{[this] { sync(); }});
  }

  void sync() {
    unsynced_bytes_ = 0;
    try {
      if (journal_ && !unsynced_.empty()) {
        journal_->sync();
        if (!journal_->is_owner()) return drop(send_again());
      }
    } catch (const std::exception& exception) {
      spdlog::warn(
          "the key-value journal could not be written, so the tables will be reloaded from it: {}",
          explain(exception));
      return drop(refusal_for(exception));
    }
    for (Unsynced& each : std::exchange(unsynced_, {})) {
      each.refusal ? refuse(each.promise)(*each.refusal) : deliver(each.promise)({});
    }
  }

  /// Forgets the tables, and refuses the changes that are not synced. The next request reads the
  /// journal again, if there is one.
  void drop(const Refusal& reason) {
    journal_.reset();
    tables_ = nullptr;
    for (const Unsynced& each : std::exchange(unsynced_, {})) refuse(each.promise)(reason);
  }

  KvShard::pointer self_;
  std::shared_ptr<Node> node_;
  bool joined_ = false;
  std::string state_;
  std::vector<Early> early_;
  std::unique_ptr<KvTables> tables_;
  std::optional<KvJournal> journal_;
  std::vector<Unsynced> unsynced_;
  size_t unsynced_bytes_ = 0;
};

KvShard::behavior_type kv_shard_behavior(KvShard::pointer self, const std::shared_ptr<Node>& node) {
  explain_exceptions(self);
  auto state = std::make_shared<KvShardState>(self, node);
  return {[state](pb::KvMake& make) { return state->take<pb::Ready>(std::move(make)); },
          [state](KvPullRequest& pull) { return state->take<KvPullReply>(std::move(pull)); },
          [state](KvPushRequest& push) { return state->take<pb::Ready>(std::move(push)); },
          [state](const pb::KvMembership& membership) { state->learn(membership); },
          [](const Chore& reminder) { reminder.run(); }};
}

}  // namespace

// The key-value shard gets its own thread because it does its work itself. Not using a worker keeps
// requests in order and saves a message.
KvShard spawn_kv_shard(const std::shared_ptr<Node>& node) {
  return node->threads == Threads::kOwn ? spawn_on_own_thread(node->system, kv_shard_behavior, node)
                                        : node->system.spawn(kv_shard_behavior, node);
}

}  // namespace troupe
