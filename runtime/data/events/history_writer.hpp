#pragma once

#include <array>

#include "runtime/base/checksum.hpp"
#include "runtime/data/events/sorted_events.hpp"
#include "runtime/data/records/loss_needs.hpp"
#include "runtime/data/writers/converter.hpp"

namespace troupe {

/// Writes sorted events as records with histories, into a RecordIO file for each of training,
/// validation and the test. A history has only earlier events of its own part and of the parts
/// before it. Not thread-safe.
class HistoryWriter {
 public:
  HistoryWriter(Disk& disk, const pb::Input& input, const LossNeeds& needs, std::string folder);

  void add(const SortedEvents::Entry& event);
  /// Ends a part's file, and returns its path, or nothing if it has no record. The file is named
  /// after its content, and one that is there already stays as it is. So a job that resumes, or is
  /// still running, finds the files that it began with.
  std::optional<std::string> finish(EventPart part);

 private:
  struct Part {
    /// The current user's items that this part's records may see.
    std::vector<uint64_t> history;
    std::unique_ptr<Converter> file;
    Checksum checksum;
  };

  Part& part_of(EventPart part) { return parts_.at(static_cast<size_t>(part)); }
  std::string path_of(EventPart part, std::string_view ending) const;
  void write(EventPart part, std::span<const uint64_t> history);
  /// Cuts `sequence_` into records in which every position has a next item to predict.
  void write_sequence();

  std::array<Part, 4> parts_;
  Disk& disk_;
  pb::Input input_;
  size_t item_slot_;
  size_t history_slot_;
  bool every_position_;
  size_t length_;
  std::string folder_;
  Record record_;
  /// With `every_position_`, the current user's training items that are still to be written, after
  /// the one that came before them, and the last of their events.
  std::vector<uint64_t> sequence_;
  Record last_trained_;
};

}  // namespace troupe
