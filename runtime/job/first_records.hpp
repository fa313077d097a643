#pragma once

#include <optional>

#include "runtime/data/stream/stream_source.hpp"
#include "runtime/host/temp_folder.hpp"

namespace troupe {

/// The first records of a stream, from which a new job learns its columns, their ranges and its
/// classes. Looking at them does not use them up: the job trains on them as on any others.
class FirstRecords {
 public:
  /// `request` comes from `stream_request`. `host` must outlive this object.
  FirstRecords(const Host& host, pb::Job request, const std::string& state);

  /// Waits until there are enough records, or there are some and the source has fallen quiet.
  /// Returns false if the stream ends, or is idle for too long, before its first record. A job that
  /// starts from a model does not wait for an empty folder. An InterruptionCheck can end the wait.
  bool await();

  /// The files that hold the records. A topic's messages are copied to a temporary one.
  const Paths& paths() const { return paths_; }
  /// Returns the layout of a topic's messages, if `input` reads them as a table.
  std::optional<pb::TableLayout> layout(const pb::Input& input) const;

 private:
  /// Returns nothing if the source cannot be reached now, but may be later.
  std::optional<StreamNews> poll();
  bool has_enough() const;
  int most_files() const;
  void count_file(const pb::Task& task);
  void copy_messages(const Tasks& tasks);
  void write_messages();

  const Host& host_;
  pb::Job request_;
  /// The input as far as it is known without any records.
  pb::Input known_;
  bool is_topic_;
  std::unique_ptr<StreamSource> source_;
  std::optional<Time> failing_since_;
  uint64_t records_ = 0;
  Paths paths_;
  std::string messages_;
  std::optional<TempFolder> scratch_;
};

}  // namespace troupe
