#pragma once

#include <map>
#include <span>
#include <vector>

#include "messages/plan.pb.h"
#include "runtime/storage/ledger.hpp"

namespace troupe {

/// The ledger's account of a stream: the rounds that a recovery may need, and the marks that keep
/// the source from giving anything twice. It puts changes in the ledger, and the caller commits
/// them. Not thread-safe.
class StreamLog {
 public:
  /// Starts from what `ledger` holds. If that is null, rounds are kept in memory, and no marks.
  explicit StreamLog(Ledger* ledger);
  /// Erases all rounds and marks from the ledger.
  static void erase_all(Ledger& ledger);

  /// The rounds that have not been erased, by their numbers.
  const std::map<uint32_t, pb::StreamRound>& rounds() const { return rounds_; }
  std::vector<pb::StreamMark> marks() const;

  /// Stores what a look at the source has given, all or nothing. It erases the marks named in
  /// `forgotten`, puts `marks`, and adds `round` if that has tasks.
  void add(pb::StreamRound round, std::span<const pb::StreamMark> marks,
           std::span<const std::string> forgotten);
  /// Notes that these tasks of a round could not be read to their end.
  void note_skipped(uint32_t round, std::span<const uint32_t> tasks);
  /// Erases the rounds up to and including `last`.
  void erase_until(uint32_t last);

 private:
  Ledger* ledger_;
  std::map<uint32_t, pb::StreamRound> rounds_;
};

}  // namespace troupe
