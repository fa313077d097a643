#include "runtime/kv/kv_journal.hpp"

#include <absl/strings/numbers.h>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/base/little_endian.hpp"

namespace troupe {
namespace {

/// A journal starts with this text. The version follows as four bytes, and then the records.
constexpr std::string_view kJournalMagic = "troupe journal";
/// A record's header holds the size of its body in 4 bytes, the body's checksum in 8, and the
/// checksum of those 12 bytes in 8.
constexpr size_t kRecordHeadBytes = 20;
constexpr size_t kEpochDigits = 16;

/// Returns the sorted names of the journal's own files, ignoring any others in the folder.
std::vector<std::string> journal_files(Disk& disk, const std::string& folder) {
  std::vector<std::string> names = disk.list(folder);
  std::erase_if(names, [](const std::string& name) {
    return !name.ends_with(".mark") && !name.ends_with(".journal") && !name.ends_with(".draft");
  });
  return names;
}

}  // namespace

KvJournal::KvJournal(Disk& disk, std::string folder, uint64_t owner, KvTables& tables)
    : disk_(disk), folder_(std::move(folder)), tables_(tables) {
  disk.make_folder(folder_);
  uint64_t epoch = 0;
  if (const auto names = journal_files(disk, folder_);
      !names.empty() && !absl::SimpleHexAtoi(names.back().substr(0, kEpochDigits), &epoch)) {
    throw Error("{}: troupe did not write this file", join_path(folder_, names.back()));
  }
  term_ = fmt::format("{:016x}-{:016x}", epoch + 1, owner);
  disk.create(join_path(folder_, term_ + ".mark"))->sync();
  disk.sync_folder(folder_);

  std::string newest;
  for (const std::string& name : journal_files(disk, folder_)) {
    if (name.ends_with(".journal")) newest = name;
  }
  if (!newest.empty()) read(join_path(folder_, newest));
  // Start a new file, because the previous owner may still append changes to the old one. That
  // owner will never acknowledge those changes.
  write_snapshot();
}

void KvJournal::read(const std::string& path) {
  const auto damaged = [&](std::string_view why) {
    return Error("{}: the file is damaged: {}\n  restore the folder from a copy", path, why);
  };
  const auto file = disk_.open(path, 0);
  const auto take = [&](size_t count) {
    std::string bytes(count, '\0');
    bytes.resize(file->fill(bytes));
    return bytes;
  };
  const bool is_ours = take(kJournalMagic.size()) == kJournalMagic;
  const std::string version = take(sizeof kJournalVersion);
  if (!is_ours || version.size() < sizeof kJournalVersion)
    throw damaged("it does not start like a journal");
  if (load_number<uint32_t>(version) != kJournalVersion) {
    throw Error("{}: it has format version {}, and this troupe reads up to {}\n  upgrade troupe",
                path, load_number<uint32_t>(version), kJournalVersion);
  }
  // A crash may have cut the last record short, or left zeros in its place.
  bool has_snapshot = false;
  for (pb::KvEntries record;;) {
    const std::string head = take(kRecordHeadBytes);
    if (head.size() < kRecordHeadBytes ||
        load_number<uint64_t>(head.substr(12)) != stable_hash(head.substr(0, 12))) {
      break;
    }
    const std::string body = take(load_number<uint32_t>(head));
    if (load_number<uint64_t>(head.substr(4)) != stable_hash(body)) break;
    if (!record.ParseFromString(body)) throw damaged("a record cannot be read");
    for (const pb::KvEntry& entry : record.entries()) {
      has_snapshot = has_snapshot || entry.snapshot_ends();
      tables_.replay(entry);
    }
  }
  for (std::string rest; !(rest = take(1 << 16)).empty();) {
    if (rest.find_first_not_of('\0') != std::string::npos) throw damaged("a checksum is wrong");
  }
  if (!has_snapshot) throw damaged("it ends too early");
}

void KvJournal::write_snapshot() {
  const std::string name = fmt::format("{}-{:08x}", term_, ++snapshots_);
  const std::string draft = join_path(folder_, name + ".draft");
  std::string head(kJournalMagic);
  append_number(head, kJournalVersion);
  file_ = disk_.create(draft);
  file_->write(head);
  bytes_ = head.size();
  tables_.snapshot([&](pb::KvEntry entry) {
    add(std::move(entry));
    write_pending();
  });
  pending_.add_entries()->set_snapshot_ends(true);
  write_pending();
  file_->sync();
  disk_.rename(draft, join_path(folder_, name + ".journal"));
  file_ = disk_.append(join_path(folder_, name + ".journal"), snapshot_bytes_ = bytes_);
  if (!is_owner()) return;
  for (const std::string& old : journal_files(disk_, folder_)) {
    if (old < name) disk_.remove(join_path(folder_, old));
  }
}

void KvJournal::add(pb::KvEntry entry) { *pending_.add_entries() = std::move(entry); }

void KvJournal::write_pending() {
  const std::string body = std::exchange(pending_, {}).SerializeAsString();
  std::string head;
  append_number(head, static_cast<uint32_t>(body.size()));
  append_number(head, stable_hash(body));
  append_number(head, stable_hash(head));
  file_->write(head);
  file_->write(body);
  bytes_ += head.size() + body.size();
}

void KvJournal::sync() {
  write_pending();
  file_->sync();
  if (bytes_ - snapshot_bytes_ > std::max(snapshot_bytes_, kMinChangeBytes)) write_snapshot();
}

bool KvJournal::is_owner() const {
  const std::vector<std::string> names = journal_files(disk_, folder_);
  return !names.empty() && names.back().starts_with(term_);
}

}  // namespace troupe
