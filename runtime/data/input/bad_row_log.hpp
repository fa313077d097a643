#pragma once

#include <memory>
#include <string>

#include "messages/wire.pb.h"
#include "runtime/host/disk.hpp"

namespace troupe {

/// Holds a job to its --max-bad-rows, and keeps a copy of the rows that it skips: in the output
/// folder, or else in the current one. Not thread-safe.
class BadRowLog {
 public:
  /// `limit` is --max-bad-rows, and `folder` is --output, which may be empty.
  BadRowLog(Disk& disk, uint64_t limit, const std::string& folder);

  /// Throws if this row is one too many.
  void add(const pb::BadRow& row);
  uint64_t count() const { return count_; }
  /// Of the copy.
  uint64_t bytes() const { return bytes_; }
  /// Goes back to when those two were as given.
  void resume(uint64_t count, uint64_t bytes) {
    count_ = count;
    bytes_ = bytes;
  }
  /// Warns of how many rows were skipped and where they are.
  void summarise() const;

 private:
  Disk& disk_;
  uint64_t limit_;
  std::string path_;
  std::unique_ptr<Sink> copy_;
  uint64_t count_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace troupe
