#include "runtime/storage/ledger.hpp"

#include "messages/state.pb.h"
#include "runtime/base/error.hpp"
#include "runtime/host/damaged_store.hpp"

namespace troupe {
namespace {

constexpr const char* kHeadKey = "head";

}  // namespace

Ledger::Ledger(Disk& disk, const std::string& state, uint64_t random)
    : folder_(join_path(state, "ledger")) {
  try {
    disk.make_folder(folder_);
    if ((claim_ = disk.lock(folder_)))
      entries_ = (store_ = disk.open_keys(folder_, KeyStore::Use::kLedger))->read_all();
  } catch (const DamagedStore& error) {
    throw Error("the state folder is damaged: {}\n  restore it, or remove it to start anew",
                error.what());
  } catch (const Error& error) {
    throw Error(
        "the state folder cannot be used: {}\n  keep the folder: once that is fixed, the same "
        "command works",
        error.what());
  }
  if (!claim_) {
    throw Error(
        "{}: another troupe process is using this state\n  end it, with kill -9 if it is frozen, "
        "or choose another --state",
        state);
  }
  pb::LedgerHead head;
  if (!get(kHeadKey, head)) {
    const std::string checkpoints = join_path(state, "checkpoints");
    if (disk.info(checkpoints) && !disk.list(checkpoints).empty()) {
      throw Error(
          "{}: it has checkpoints, but their ledger is lost\n  restore it, or remove the folder to "
          "start anew",
          state);
    }
    head.set_version(kLedgerVersion);
    head.set_epoch(random << 32);
    put(kHeadKey, head);
  } else if (head.version() > kLedgerVersion) {
    throw Error("{}: it has format version {}, and this troupe reads up to {}\n  upgrade troupe",
                folder_, head.version(), kLedgerVersion);
  }
}

bool Ledger::get(const std::string& key, Message& message) const {
  const auto lock = together();
  const auto found = entries_.find(key);
  if (found == entries_.end()) return false;
  if (message.ParseFromString(found->second)) return true;
  throw Error("{}: its entry {} is damaged\n  choose another --state", folder_, quote(key));
}

std::vector<std::string> Ledger::keys(const std::string& prefix) const {
  const auto lock = together();
  std::vector<std::string> found;
  for (const auto& [key, value] : entries_) {
    if (key.starts_with(prefix)) found.push_back(key);
  }
  return found;
}

void Ledger::put(const std::string& key, const Message& message) {
  change(key, message.SerializeAsString());
}

void Ledger::erase(const std::string& key) { change(key, std::nullopt); }

void Ledger::change(const std::string& key, std::optional<std::string> value) {
  const auto lock = together();
  apply_changes({{key, value}}, entries_);
  uncommitted_[key] = std::move(value);
}

uint64_t Ledger::raise_epoch() {
  const auto lock = together();
  pb::LedgerHead head;
  get(kHeadKey, head);
  head.set_epoch(head.epoch() + 1);
  // The new epoch may store a job that an older troupe would misread.
  head.set_version(kLedgerVersion);
  put(kHeadKey, head);
  return head.epoch();
}

void Ledger::commit() {
  const std::lock_guard writing(store_mutex_);
  auto lock = together();
  KeyStore::Changes changes = std::exchange(uncommitted_, {});
  lock.unlock();
  try {
    if (!changes.empty()) store_->write(changes);
  } catch (const Error&) {
    lock.lock();
    uncommitted_.merge(changes);
    throw;
  }
}

}  // namespace troupe
