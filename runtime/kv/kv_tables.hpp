#pragma once

// This folder holds the logic of the key-value store: a server's tables and their journal, which
// server holds which id, groups of clients and their barriers, and a client's connection to one
// server. See docs/kv-store.md.
//
// Requests for one id always go to the same server, in order, so a client reads its own writes. If
// the store is durable, a push is acknowledged only once it is in the journal, and a push that is
// sent again is applied only once.

#include <map>
#include <memory>

#include "messages/state.pb.h"
#include "runtime/base/error.hpp"
#include "runtime/kv/kv_rows.hpp"

namespace troupe {

/// Returns the refusal that makes a client reconnect, and resend every request that has not been
/// answered.
inline Refusal send_again() {
  return {"the server asks for the request again", ErrorCode::kSendAgain};
}

/// One server's key-value tables. Any failure of a push, even one inside a user's push rule, is
/// thrown as an Error. Not thread-safe.
class KvTables {
 public:
  /// The number of clients whose last push is remembered. The client that has been idle longest is
  /// forgotten first.
  static constexpr size_t kMaxPushers = size_t{1} << 20;

  explicit KvTables(PushRules rules = {}, HostedRows hosted = {})
      : rules_(std::move(rules)), hosted_(std::move(hosted)) {}

  /// Makes a table, replacing any table of the same name unless their specs are identical. Throws
  /// if the existing table is of a later generation, because a server that was frozen may wake up
  /// to an old request.
  void make(const pb::KvTableSpec& spec);
  KvPullReply pull(const KvPullRequest& pull);
  /// Applies a push. A repeat of an earlier push gets the same answer as before, and changes
  /// nothing.
  void push(const pb::KvPush& push, PushedRows rows);

  /// Calls `add` with journal entries from which `replay` rebuilds the same tables.
  void snapshot(const std::function<void(pb::KvEntry)>& add) const;
  void replay(const pb::KvEntry& entry);

 private:
  struct Table {
    pb::KvTableSpec spec;
    /// The table's rows, or null if the server's own program keeps them as HostedRows.
    std::unique_ptr<KvRows> rows;
  };
  struct Pusher {
    pb::KvPusher last;
    uint64_t turn = 0;
  };

  const Table& find(const std::string& name, uint64_t generation);
  void apply(const pb::KvPush& push, PushedRows rows);
  pb::KvPusher& pusher(uint64_t client);

  PushRules rules_;
  HostedRows hosted_;
  std::map<std::string, Table> tables_;
  KvRows* last_made_ = nullptr;
  std::map<uint64_t, Pusher> pushers_;
  std::map<uint64_t, uint64_t> clients_by_turn_;
  uint64_t turns_ = 0;
};

}  // namespace troupe
