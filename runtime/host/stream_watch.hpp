#pragma once

#include <string>

#include "runtime/host/clock.hpp"
#include "runtime/host/descriptor.hpp"

namespace troupe {

/// Tells the reader of a pipe or a terminal when its writer has paused, perhaps to wait for an
/// answer. It takes no bytes from the stream. Not thread-safe.
///
/// A writer that only copies a file also leaves the pipe empty now and then. So at first the watch
/// is patient, and waits a little for more bytes. Once its patience has run out, it never waits
/// again.
class StreamWatch {
 public:
  /// Watches `path`, or stdin if it is "-". A stream that cannot be opened never pauses.
  explicit StreamWatch(const std::string& path);

  /// Whether a read would now have to wait.
  bool has_paused();
  /// Restores the patience, unless it has run out. The reader calls this when it has no more work
  /// waiting, so that no work waits longer than kPatience in all.
  void renew_patience();

 private:
  static constexpr Seconds kPatience{0.1};

  Descriptor stream_;
  SteadyClock clock_;
  Seconds patience_ = kPatience;
};

}  // namespace troupe
