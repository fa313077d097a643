#pragma once

#include <memory>
#include <optional>
#include <string>

#include "apps/cli/terminal/signals.hpp"
#include "runtime/host/disk.hpp"

namespace troupe::cli {

/// Writes a command's long result to stdout, or to a file that appears only once it is complete.
class Output {
 public:
  /// An empty `path` or "-" means stdout. Throws if `path` is a file of a saved model.
  Output(Disk& disk, std::string path);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view text);
  /// Writes and clears `text` once it is large enough to be worth a system call.
  void write_if_large(std::string& text);
  /// Gives the file its final name. If this is never called, the destructor removes the partial
  /// file. So does a signal that ends the process.
  void finish();

 private:
  Disk& disk_;
  std::string path_;
  /// The temporary name that the file is written under. It is empty if there is nothing to rename.
  std::string draft_;
  std::optional<RemovalOnSignal> removal_;
  std::unique_ptr<Sink> file_;
};

}  // namespace troupe::cli
