#pragma once

#include <memory>
#include <optional>
#include <string>

#include "apps/cli/terminal/signals.hpp"
#include "runtime/data/input/remote_folder.hpp"
#include "runtime/host/temp_folder.hpp"

namespace troupe::cli {

/// Writes a command's long result to stdout, or to a file that appears only once it is complete.
class Output {
 public:
  /// An empty `path` or "-" means stdout. `path` may be in remote storage, for which `input` has
  /// the settings. Throws if it is a file of a saved model.
  Output(const Host& host, std::string path, const pb::Input& input);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  /// Whether the result is a file of its own, and not stdout or another stream.
  bool is_file() const { return is_file_; }
  void write(std::string_view text);
  /// Writes and clears `text` once it is large enough to be worth a system call.
  void write_if_large(std::string& text);
  /// Gives the file its final name. If this is never called, the destructor removes the partial
  /// file. So does a signal that ends the process.
  void finish();

 private:
  void open_local();
  void open_remote(const RemoteFolder& target);

  Disk& disk_;
  std::string path_;
  /// The temporary name that the file is written under. It is empty if there is nothing to rename.
  std::string draft_;
  std::optional<RemovalOnSignal> removal_;
  /// For a remote file, the folder that it goes to, and the one in which it is written. `path_` is
  /// then only its name.
  std::optional<RemoteFolder> remote_;
  std::optional<TempFolder> scratch_;
  bool is_file_ = false;
  std::unique_ptr<Sink> file_;
};

}  // namespace troupe::cli
