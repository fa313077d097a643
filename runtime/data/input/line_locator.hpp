#pragma once

#include <map>
#include <string>

#include "runtime/data/records/window.hpp"
#include "runtime/host/disk.hpp"

namespace troupe {

/// Gives a line's location as FILE:LINE, for messages. A task in the middle of a file does not know
/// how many lines come before it, so this class counts them, but only when there is something to
/// report.
class LineLocator {
 public:
  explicit LineLocator(Disk& disk) : disk_(disk) {}
  std::string locate(const Origin& window, const Line& line);

 private:
  uint64_t lines_before(const std::string& path, uint64_t offset);

  Disk& disk_;
  /// For each path, the number of lines before each byte offset that has been counted so far.
  std::map<std::string, std::map<uint64_t, uint64_t>> counted_;
};

}  // namespace troupe
