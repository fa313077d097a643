#pragma once

#include <set>

#include "runtime/data/stream/stream_source.hpp"
#include "runtime/data/stream/watched_files.hpp"

namespace troupe {

/// The file in a state folder that lists the files which are safe to delete, one on each line.
constexpr std::string_view kTrainedList = "trained.txt";

/// Takes each file that arrives in local or remote folders, once it has stopped changing. Files are
/// taken in the order in which they were first seen, and then by name. A file that changes after it
/// was taken gets a warning, and is not taken again.
class FolderSource final : public StreamSource {
 public:
  FolderSource(const Host& host, pb::Job job, std::string state, std::vector<pb::StreamMark> marks);

  StreamNews poll(RoundLimit limit) override;
  /// Lists the round's files as safe to delete, and deletes them if the job asks for that. It
  /// leaves out those that have changed or were not read to their end.
  void release(const pb::StreamRound& round) override;

 private:
  /// A file that has not been taken.
  struct NewFile {
    enum class State : uint8_t { kSettling, kReady, kNoRecords };
    pb::Task whole;
    Time first_seen;
    Time last_changed;
    State state = State::kSettling;
  };
  struct Taken {
    pb::StreamMark mark;
    std::optional<Time> missing_since = {};
  };

  void list();
  /// Compares the files that have been taken with a listing.
  void review_taken(const WatchedFiles& files, Time now);
  void note_new_file(const WatchedFile& file, Time now);
  bool is_complete_at_once(const WatchedFile& file) const;
  void take(RoundLimit limit, StreamNews& news);
  /// Cuts a file into tasks. If that gives none, its state says why.
  Tasks cut(NewFile& arrival);
  void forget(const std::string& path);
  /// Whether something other than the file that `task` read is now at its path.
  bool is_replaced(const pb::Task& task) const;
  void append_to_trained_list(const std::string& lines);

  Host host_;
  pb::Job job_;
  std::string state_;
  std::map<std::string, NewFile> new_files_;
  std::map<std::string, Taken> taken_;
  Time next_listing_ = Time::min();
  bool has_end_marker_ = false;

  /// What the next poll has to report: the paths whose marks have been put or erased, and how many
  /// files have changed.
  std::set<std::string> unreported_;
  uint64_t changed_files_ = 0;
};

}  // namespace troupe
