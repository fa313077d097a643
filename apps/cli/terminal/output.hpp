#pragma once

#include <memory>
#include <string>

#include "runtime/host/disk.hpp"

namespace troupe::cli {

/// Writes a command's long result to stdout, or to a file that appears only once it is complete.
class Output {
 public:
  /// An empty `path` or "-" means stdout.
  Output(Disk& disk, std::string path);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view text);
  /// Writes and clears `text` once it is large enough to be worth a system call.
  void write_if_large(std::string& text);
  /// Gives the file its final name. If this is never called, the destructor removes the partial
  /// file.
  void finish();

 private:
  Disk& disk_;
  std::string path_;
  /// The temporary name that the file is written under. It is empty if there is nothing to rename.
  std::string draft_;
  std::unique_ptr<Sink> file_;
};

}  // namespace troupe::cli
