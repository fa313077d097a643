// This folder holds the actors of the key-value store. The directory, in this file, runs on the
// master's node and keeps track of tables and clients. A key-value shard runs on each shard's node
// and holds the rows. Clients pull from and push to the shards directly, so no row passes through
// the directory.

#include "actors/core/gather.hpp"
#include "actors/node/node.hpp"
#include "runtime/kv/kv_groups.hpp"
#include "runtime/kv/kv_placement.hpp"
#include "runtime/net/node_info.hpp"
#include "runtime/storage/ledger.hpp"

namespace troupe {
namespace {

constexpr size_t kMaxTables = 4096;

class DirectoryState {
 public:
  DirectoryState(KvDirectory::pointer self, std::shared_ptr<Node> node)
      : self_(self), node_(std::move(node)) {
    servers_.set_count(node_->settings.shards);
    on_down(self, [this](const caf::actor_addr& client, const std::string& reason) {
      greeting_.erase(client.id());
      waiting_.erase(client.id());
      groups_.leave(client.id(), reason);
      answer();
    });
    if (!node_->ledger) return;
    for (const std::string& key : node_->ledger->keys(kTablePrefix)) {
      const auto table = std::make_shared<Table>();
      node_->ledger->get(key, table->spec);
      tables_[table->spec.name()] = table;
    }
  }

  /// Takes the master's list of servers, which is empty while a server is missing. Without a
  /// ledger, a missing server means that all tables are lost.
  void learn_servers(pb::KvServers servers) {
    servers_ = std::move(servers);
    if (servers_.nodes().empty()) {
      for (auto& [name, table] : tables_) table->lost = !node_->ledger;
      return;
    }
    for (auto& [client, hello] : std::exchange(greeting_, {})) hello.deliver(servers_);
  }

  Promise<pb::KvServers> hello() {
    auto servers = promise_of<pb::KvServers>(self_);
    self_->monitor(self_->current_sender());
    if (servers_.count() == 0) {
      refuse(servers)("the master was started with --shards 0, so it has no key-value store");
    } else if (servers_.nodes().empty()) {
      greeting_[client()] = servers;
    } else {
      servers.deliver(servers_);
    }
    return servers;
  }

  Promise<pb::KvSeat> join(const pb::KvJoin& request) {
    groups_.join(client(), request, node_->host.clock.now());
    return await_answer();
  }

  Promise<pb::KvSeat> barrier(const pb::KvBarrier& request) {
    groups_.wait(client(), Seconds(request.seconds()), node_->host.clock.now());
    return await_answer();
  }

  Promise<pb::Ready> create(pb::KvTableSpec spec) {
    auto created = promise_of<pb::Ready>(self_);
    try {
      const auto found = tables_.find(spec.name());
      const bool is_new = found == tables_.end() || found->second->lost;
      spec.set_generation(is_new ? next_generation() : found->second->spec.generation());
      if (spec.has_servers() && spec.servers() != servers_.count()) throw Error("{}", kResized);
      spec.set_servers(servers_.count());
      if (!is_new) require_same_servers(found->second->spec);
      if (is_new) {
        make(spec, created);
      } else if (found->second->spec.SerializeAsString() != spec.SerializeAsString()) {
        throw Error(
            "table {} is there already, with another width, rule, setting or partition book",
            quote(spec.name()));
      } else if (found->second->creators.empty()) {
        created.deliver(pb::Ready());
      } else {
        found->second->creators.push_back(created);
      }
    } catch (const Error& error) {
      refuse(created)(error.what());
    }
    return created;
  }

  caf::result<pb::KvTableSpec> open(const std::string& name) const {
    try {
      const auto found = tables_.find(name);
      if (found == tables_.end() || !found->second->creators.empty()) {
        throw Error("there is no table {}\n  create it first", quote(name));
      }
      if (found->second->lost) {
        throw Error("table {} was lost with a server\n  create it again", quote(name));
      }
      require_same_servers(found->second->spec);
      return found->second->spec;
    } catch (const Error& error) {
      return to_error(error.what());
    }
  }

 private:
  struct Table {
    pb::KvTableSpec spec;
    /// The create requests that wait until every server has made the table.
    std::vector<Promise<pb::Ready>> creators;
    bool lost = false;
  };

  KvGroups::Client client() const { return self_->current_sender()->id(); }

  uint64_t next_generation() {
    return node_->ledger ? node_->ledger->raise_epoch() : ++generations_;
  }

  void require_same_servers(const pb::KvTableSpec& spec) const {
    if (spec.servers() == servers_.count()) return;
    throw Error(
        "table {} is stored on {} servers, and the cluster now has {}\n  start the cluster with as "
        "many shards as before",
        quote(spec.name()), spec.servers(), servers_.count());
  }

  /// Makes a new table on every server, records it in the ledger, and then answers its creators.
  void make(const pb::KvTableSpec& spec, const Promise<pb::Ready>& created) {
    if (servers_.nodes().empty()) throw Error("a server is missing\n  see troupe status");
    if (tables_.size() == kMaxTables)
      throw Error("the store has {} tables already, which is the most that it can hold",
                  kMaxTables);
    KvPlacement(servers_).check_book(spec);
    const auto table = tables_[spec.name()] = std::make_shared<Table>(Table{spec, {created}});
    pb::KvMake request;
    *request.mutable_table() = spec;
    request.mutable_table()->clear_book();
    const std::vector servers(servers_.nodes().begin(), servers_.nodes().end());
    const auto fail = [this, table](const std::string& reason) {
      for (const auto& creator : table->creators) refuse(creator)(reason);
      std::erase_if(tables_, [&](const auto& entry) { return entry.second == table; });
      if (node_->ledger) node_->ledger->erase(kTablePrefix + table->spec.name());
    };
    const auto made = [table] {
      for (auto& creator : std::exchange(table->creators, {})) creator.deliver(pb::Ready());
    };
    const auto ask_servers = [=, this] {
      gather<pb::Ready>(
          self_, [&](size_t rank) { return node_->reach<KvShard>(servers[rank]); },
          std::vector(servers.size(), request),
          [=, this](const auto& /*replies*/) {
            if (node_->ledger) node_->ledger->put(kTablePrefix + table->spec.name(), table->spec);
            commit(self_, *node_, {}, made, fail);
          },
          [=](size_t rank, const Refusal& refusal) {
            fail(fmt::format("{}\n  from {}", refusal.message, node_name(servers[rank])));
          });
    };
    // The ledger is committed first, so that no generation is given out twice, even after a crash.
    commit(self_, *node_, {}, ask_servers, fail);
  }

  Promise<pb::KvSeat> await_answer() {
    auto seat = waiting_[client()] = promise_of<pb::KvSeat>(self_);
    answer();
    return seat;
  }

  /// Sends the answers that are ready for joins and barriers, and keeps checking for timeouts while
  /// any client waits.
  void answer() {
    for (KvGroups::Answer& answer : groups_.take_answers()) {
      const auto waiter = waiting_.extract(answer.client);
      if (!waiter) continue;
      answer.refusal ? refuse(waiter.mapped())(*answer.refusal)
                     : deliver(waiter.mapped())(answer.seat);
    }
    if (waiting_.empty() || std::exchange(timing_, true)) return;
    after(self_, std::chrono::milliseconds(500), [this] {
      timing_ = false;
      groups_.expire(node_->host.clock.now());
      answer();
    });
  }

  KvDirectory::pointer self_;
  std::shared_ptr<Node> node_;
  pb::KvServers servers_;
  std::map<std::string, std::shared_ptr<Table>> tables_;
  uint64_t generations_ = 0;
  KvGroups groups_;
  std::map<KvGroups::Client, Promise<pb::KvServers>> greeting_;
  std::map<KvGroups::Client, Promise<pb::KvSeat>> waiting_;
  bool timing_ = false;
};

KvDirectory::behavior_type kv_directory_behavior(KvDirectory::pointer self,
                                                 const std::shared_ptr<Node>& node) {
  explain_exceptions(self);
  auto state = std::make_shared<DirectoryState>(self, node);
  return {[state](pb::KvServers& servers) { state->learn_servers(std::move(servers)); },
          [state](const pb::KvHello&) { return state->hello(); },
          [state](const pb::KvJoin& request) { return state->join(request); },
          [state](const pb::KvBarrier& request) { return state->barrier(request); },
          [state](const pb::KvCreate& request) { return state->create(request.table()); },
          [state](const pb::KvOpen& request) { return state->open(request.name()); },
          [](const Chore& reminder) { reminder.run(); }};
}

}  // namespace

KvDirectory spawn_kv_directory(const std::shared_ptr<Node>& node) {
  return node->system.spawn(kv_directory_behavior, node);
}

}  // namespace troupe
