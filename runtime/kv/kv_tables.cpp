#include "runtime/kv/kv_tables.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/ids.hpp"
#include "runtime/base/proto_arrays.hpp"

namespace troupe {

void KvTables::make(const pb::KvTableSpec& spec) {
  const auto found = tables_.find(spec.name());
  if (found != tables_.end()) {
    const pb::KvTableSpec& known = found->second.spec;
    if (known.SerializeAsString() == spec.SerializeAsString()) return;
    if (is_earlier_epoch(spec.generation(), known.generation())) {
      throw Error("table {} has since been created again", quote(spec.name()));
    }
  }
  const bool is_hosted = hosted_.pull && spec.rule() == "hosted";
  Table table{spec, is_hosted ? nullptr : std::make_unique<KvRows>(spec, rules_)};
  last_made_ = table.rows.get();
  tables_[spec.name()] = std::move(table);
}

const KvTables::Table& KvTables::find(const std::string& name, uint64_t generation) {
  const auto found = tables_.find(name);
  if (found != tables_.end() && found->second.spec.generation() == generation) {
    return found->second;
  }
  throw Error("table {} was lost with a server\n  make a new client", quote(name));
}

KvPullReply KvTables::pull(const KvPullRequest& pull) {
  const Table& table = find(pull.head.table(), pull.head.generation());
  const auto ids = PayloadReader(pull.payload).take_rest<uint64_t>();
  PayloadWriter reply;
  const std::span<float> rows = reply.extend<float>(ids.size() * table.spec.width());
  table.rows ? table.rows->pull(ids, rows.data()) : hosted_.pull(pull.head.table(), ids, rows);
  return {{}, reply.finish()};
}

void KvTables::apply(const pb::KvPush& push, PushedRows rows) {
  try {
    const Table& table = find(push.table(), push.generation());
    if (table.rows) return table.rows->push(push, rows);
    require_rows(push.table(), table.spec.width(), rows.ids.size(), rows.values.size());
    hosted_.push(push.table(), rows.ids, rows.values);
  } catch (const std::exception& exception) {
    throw Error("{}", explain(exception));
  } catch (...) {
    throw Error("the push rule threw something that is not a std::exception");
  }
}

pb::KvPusher& KvTables::pusher(uint64_t client) {
  Pusher& own = pushers_[client];
  own.last.set_client(client);
  clients_by_turn_.erase(std::exchange(own.turn, ++turns_));
  clients_by_turn_[own.turn] = client;
  if (pushers_.size() > kMaxPushers) {
    pushers_.erase(clients_by_turn_.extract(clients_by_turn_.begin()).mapped());
  }
  return own.last;
}

void KvTables::push(const pb::KvPush& push, PushedRows rows) {
  if (!push.has_client()) return apply(push, rows);
  pb::KvPusher& last = pusher(push.client());
  if (push.sequence() == last.refused()) throw Error("{}", last.refusal());
  if (push.sequence() <= last.sequence()) return;
  // An earlier push is missing. If this one were applied, the missing one would later look like a
  // repeat and be dropped.
  if (push.sequence() > last.sequence() + 1 && !push.oldest()) throw Error(send_again());
  last.set_sequence(push.sequence());
  try {
    apply(push, rows);
  } catch (const Error& error) {
    last.set_refused(push.sequence());
    last.set_refusal(error.what());
    throw;
  }
}

void KvTables::snapshot(const std::function<void(pb::KvEntry)>& add) const {
  pb::KvEntry entry;
  for (const auto& [name, table] : tables_) {
    *entry.mutable_make() = table.spec;
    add(std::move(entry));
    entry = {};
    if (!table.rows) continue;
    table.rows->save([&](pb::RowChunk& chunk) {
      pb::KvEntry rows;
      rows.mutable_rows()->Swap(&chunk);
      add(std::move(rows));
    });
  }
  for (const auto& [turn, client] : clients_by_turn_) {
    *entry.mutable_pusher() = pushers_.at(client).last;
    add(entry);
  }
}

void KvTables::replay(const pb::KvEntry& entry) {
  if (entry.has_make()) make(entry.make());
  if (entry.has_rows() && last_made_ != nullptr) last_made_->load(entry.rows());
  if (entry.has_pusher()) pusher(entry.pusher().client()) = entry.pusher();
  if (!entry.has_push()) return;
  try {
    push(entry.push(), {view(entry.push().ids()), view(entry.push().values())});
  } catch (const Error&) {
    // The push was also refused when it first arrived, and its client was told then.
  }
}

}  // namespace troupe
