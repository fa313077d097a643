#pragma once

#include <sys/types.h>

#include <string>

#include "runtime/host/descriptor.hpp"

namespace troupe {

/// A new folder under $TMPDIR. It is removed when this object is destroyed or this process ends,
/// even by SIGKILL. Only the end of a whole container or machine leaves it behind, for
/// `remove_abandoned` to find. It starts out with one hidden file, its mark.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::string& path() const { return path_; }

  /// Removes the folders in $TMPDIR that a TempFolder of this user and machine has made, and whose
  /// process has ended. A folder that cannot be removed is left as it is.
  static void remove_abandoned();

 private:
  std::string path_;
  /// The folder's mark, which stays locked for as long as the folder is in use.
  Descriptor mark_;
  Descriptor lifeline_;
  /// A bash process that waits on the `lifeline_` pipe, and then removes the folder.
  pid_t cleaner_ = 0;
};

}  // namespace troupe
