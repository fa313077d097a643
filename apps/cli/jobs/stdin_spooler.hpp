#pragma once

#include <exception>
#include <thread>

#include "runtime/data/stream/spool.hpp"
#include "runtime/host/descriptor.hpp"

namespace troupe::cli {

/// Copies stdin or a named pipe into a Spool, on a thread of its own, until it ends or this object
/// is destroyed. It stops reading while the job is too far behind, so that the writer waits.
class StdinSpooler {
 public:
  /// Whether `path` is stdin or a pipe, and not a file or a folder.
  static bool is_needed_for(Disk& disk, const std::string& path);

  StdinSpooler(Disk& disk, const std::string& path, const std::string& folder,
               const pb::Input& input);

  /// Stops copying. Throws if the copy has failed, which the job takes for the end of its input.
  void finish();

 private:
  void run(const std::stop_token& stop);
  void copy(const std::stop_token& stop);
  /// Waits a moment for text, and adds it to the spool. Returns false at the end of the input.
  bool copy_some(std::span<char> buffer);

  Descriptor input_;
  Spool spool_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace troupe::cli
