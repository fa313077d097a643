#include "runtime/data/events/sorted_events.hpp"

#include <bit>

#include "runtime/base/error.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/host/rocks_store.hpp"

namespace troupe {
namespace {

constexpr uint64_t kMemoryForSorting = 256 << 20;
/// A key ends with the time, the part and the event's number.
constexpr size_t kBytesAfterUser = 8 + 1 + 8;

void append_big_endian(std::string& key, uint64_t number) {
  append_number(key, __builtin_bswap64(number));
}

/// Returns a whole number that sorts as `number` does.
uint64_t sortable_bits(double number) {
  const auto bits = std::bit_cast<uint64_t>(number + 0.0);
  return number < 0 ? ~bits : bits | uint64_t{1} << 63;
}

}  // namespace

std::function<void(const pb::BadRow&)> skip_or_fail(const pb::Job& job, BadRowLog& log) {
  if (job.max_bad_rows() > 0) return [&log](const pb::BadRow& row) { log.add(row); };
  return [](const pb::BadRow& row) {
    throw Error("{}\n  to skip such rows and keep a copy of them, pass --max-bad-rows N",
                row.error());
  };
}

SortedEvents::SortedEvents(const Host& host, const pb::Input& input, Users order)
    : order_(order),
      packer_(input),
      unpacker_(input, packer_.description()),
      store_(open_rocks_scratch(join_path(folder_.path(), "events"), host.budget != nullptr
                                                                         ? host.budget->bytes() / 8
                                                                         : kMemoryForSorting)) {}

void SortedEvents::add(const Event& event, EventPart part) {
  std::string key;
  order_ == Users::kShuffled ? append_big_endian(key, stable_hash(event.user))
                             : void(key.append(event.user) += '\0');
  append_big_endian(key, sortable_bits(event.time));
  key += static_cast<char>(part);
  append_big_endian(key, added_++);
  unwritten_bytes_ += key.size();
  std::string& value = unwritten_[std::move(key)].emplace();
  append_sized(value, order_ == Users::kByName ? event.user_name : "");
  packer_.pack(event.record, 0, false, value);
  if ((unwritten_bytes_ += value.size()) < size_t{4} << 20) return;
  store_->write(std::exchange(unwritten_, {}));
  unwritten_bytes_ = 0;
}

void SortedEvents::for_each(const std::function<void(const Entry&)>& visit) {
  store_->write(std::exchange(unwritten_, {}));
  Entry entry;
  std::string user;
  uint64_t visited = 0;
  store_->scan("", [&](std::string_view key, std::string_view value) {
    if (++visited % 4096 == 0) InterruptionCheck::poll();
    const std::string_view own = key.substr(0, key.size() - kBytesAfterUser);
    if ((entry.starts_user = own != user)) user = own;
    entry.part = static_cast<EventPart>(key[own.size() + 8]);
    ByteCursor rest(value);
    entry.user_name = rest.sized();
    entry.record.clear();
    unpacker_.unpack(rest.rest(), entry.record);
    visit(entry);
  });
}

void set_slot(Record& record, size_t slot, std::span<const uint64_t> ids) {
  const auto before = static_cast<uint32_t>(record.ids_in(slot).size());
  const auto end = record.ids.begin() + record.ends[slot];
  record.ids.insert(record.ids.erase(end - before, end), ids.begin(), ids.end());
  for (uint32_t& later : std::span(record.ends).subspan(slot))
    later = later - before + static_cast<uint32_t>(ids.size());
}

void remember(uint64_t item, std::vector<uint64_t>& history) {
  if (history.size() >= 2 * kMaxHistory)
    history.erase(history.begin(), history.end() - kMaxHistory);
  history.push_back(item);
}

}  // namespace troupe
