#pragma once

#include "runtime/data/events/event_reader.hpp"
#include "runtime/data/formats/packed_record.hpp"
#include "runtime/data/input/bad_row_log.hpp"
#include "runtime/host/temp_folder.hpp"

namespace troupe {

/// The files of a job, in the order in which their events are taken to have happened.
enum class EventPart : uint8_t { kPast, kTrain, kValid, kTest };

/// A history keeps at most this many of a user's newest items.
inline constexpr size_t kMaxHistory = 16384;

/// Returns what to do with a bad row of the job: add it to `log`, or throw if the job skips none.
std::function<void(const pb::BadRow&)> skip_or_fail(const pb::Job& job, BadRowLog& log);

/// Brings each user's events together, in order of time. Those with the same time go by their part,
/// and then in the order in which they were added. They are kept under $TMPDIR. Not thread-safe.
class SortedEvents {
 public:
  enum class Users { kByName, kShuffled };

  struct Entry {
    /// Whether this is the first event of its user.
    bool starts_user = false;
    std::string_view user_name;
    EventPart part = EventPart::kPast;
    Record record;
  };

  SortedEvents(const Host& host, const pb::Input& input, Users order);

  void add(const Event& event, EventPart part);
  void for_each(const std::function<void(const Entry&)>& visit);

 private:
  Users order_;
  RecordPacker packer_;
  RecordUnpacker unpacker_;
  TempFolder folder_;
  std::unique_ptr<KeyStore> store_;
  KeyStore::Changes unwritten_;
  size_t unwritten_bytes_ = 0;
  uint64_t added_ = 0;
};

/// Replaces the ids in one of a record's slots. The record must have no weights.
void set_slot(Record& record, size_t slot, std::span<const uint64_t> ids);
/// Appends an item to a history, and forgets old ones now and then to bound its size.
void remember(uint64_t item, std::vector<uint64_t>& history);
/// Returns the newest `count` items of a history, or all if it has fewer.
inline std::span<const uint64_t> newest(std::span<const uint64_t> history, size_t count) {
  return history.last(std::min(history.size(), count));
}

}  // namespace troupe
