#pragma once

#include <map>
#include <memory>

#include "messages/state.pb.h"
#include "runtime/base/error.hpp"
#include "runtime/kv/kv_rows.hpp"

namespace troupe {

/// A refusal after which a client connects anew, and sends again all that has no answer.
inline Refusal send_again() {
  return {"the server asks for the request again", ErrorCode::kSendAgain};
}

/// One server's key-value tables. Whatever goes wrong, in a user's rule too, is thrown as an Error.
/// Not thread-safe.
class KvTables {
 public:
  /// It remembers this many clients' last pushes, and forgets the longest idle first.
  static constexpr size_t kMaxPushers = size_t{1} << 20;

  explicit KvTables(PushRules rules = {}, HostedRows hosted = {})
      : rules_(std::move(rules)), hosted_(std::move(hosted)) {}

  /// Replaces a table of that name, unless it is this very one. Throws if that is a later one: a
  /// server that was frozen may wake to an old request.
  void make(const pb::KvTableSpec& spec);
  pb::KvRows pull(const pb::KvPull& pull);
  /// A push that has come before gets the same answer, and changes nothing.
  void push(const pb::KvPush& push);

  /// Gives entries from which `replay` makes the same tables.
  void snapshot(const std::function<void(pb::KvEntry)>& add) const;
  void replay(const pb::KvEntry& entry);

 private:
  struct Table {
    pb::KvTableSpec spec;
    /// Null if they are hosted.
    std::unique_ptr<KvRows> rows;
  };
  struct Pusher {
    pb::KvPusher last;
    uint64_t turn = 0;
  };

  const Table& find(const std::string& name, uint64_t generation);
  void apply(const pb::KvPush& push);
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
