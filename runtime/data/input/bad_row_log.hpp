#pragma once

#include <memory>
#include <optional>
#include <string>

#include "messages/wire.pb.h"
#include "runtime/host/disk.hpp"

namespace troupe {

/// Holds a job to its --max-bad-rows, and says what belongs in the file of skipped rows. It does
/// not touch the disk. Not thread-safe.
class BadRowCounter {
 public:
  /// `limit` is --max-bad-rows. `folder` is --output, or empty for the working folder.
  BadRowCounter(uint64_t limit, const std::string& folder);

  /// Counts a row, and returns the text to append to the file. Throws if the row is one too many.
  [[nodiscard]] std::string add(const pb::BadRow& row);
  /// Goes back to the `count` and `bytes` that a checkpoint recorded.
  void resume(uint64_t count, uint64_t bytes) {
    count_ = count;
    bytes_ = bytes;
  }
  /// Logs a warning that says how many rows were skipped and where they are, if there were any.
  void summarise() const;

  uint64_t count() const { return count_; }
  const std::string& path() const { return path_; }
  /// The size of the file once all the text that `add` has returned is in it.
  uint64_t bytes() const { return bytes_; }

 private:
  uint64_t limit_;
  std::string path_;
  uint64_t count_ = 0;
  uint64_t bytes_ = 0;
};

/// The file of skipped rows. It is not opened or made until there is text for it. Not thread-safe.
class BadRowFile {
 public:
  /// The first `keep` bytes of an existing file stay, and the rest is replaced.
  BadRowFile(Disk& disk, std::string path, uint64_t keep)
      : disk_(disk), path_(std::move(path)), keep_(keep) {}

  /// Once a write has failed, every call throws that failure again, even with no text. So a call
  /// that returns proves that all earlier text is in the file too.
  void append(std::string_view text);

 private:
  Disk& disk_;
  std::string path_;
  uint64_t keep_;
  std::unique_ptr<Sink> sink_;
  std::optional<std::string> failure_;
};

/// Counts bad rows and copies each to the file at once, for callers that may wait for the disk. Not
/// thread-safe.
class BadRowLog {
 public:
  /// `limit` is --max-bad-rows. `folder` is --output, or empty for the working folder.
  BadRowLog(Disk& disk, uint64_t limit, const std::string& folder)
      : counter_(limit, folder), file_(disk, counter_.path(), 0) {}

  /// Throws if the row is one too many, or cannot be written.
  void add(const pb::BadRow& row) { file_.append(counter_.add(row)); }
  uint64_t count() const { return counter_.count(); }
  uint64_t bytes() const { return counter_.bytes(); }
  /// Logs a warning that says how many rows were skipped and where they are, if there were any.
  void summarise() const { counter_.summarise(); }

 private:
  BadRowCounter counter_;
  BadRowFile file_;
};

}  // namespace troupe
