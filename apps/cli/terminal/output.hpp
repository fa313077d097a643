#pragma once

#include <memory>
#include <string>

#include "runtime/host/disk.hpp"

namespace troupe::cli {

/// Where a command's long result goes: stdout, or a file that appears only once it is whole.
class Output {
 public:
  /// An empty path or "-" is stdout.
  Output(Disk& disk, std::string path);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view text);
  /// Writes and clears `text` once it is worth a system call.
  void write_if_large(std::string& text);
  void finish();

 private:
  Disk& disk_;
  std::string path_;
  /// Empty if there is nothing to rename.
  std::string draft_;
  std::unique_ptr<Sink> file_;
};

}  // namespace troupe::cli
