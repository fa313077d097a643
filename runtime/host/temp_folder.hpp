#pragma once

#include <sys/types.h>

#include <string>

#include "runtime/host/descriptor.hpp"

namespace troupe {

/// A new folder under $TMPDIR. It is removed when this object is destroyed or this process ends,
/// even by SIGKILL.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  Descriptor lifeline_;
  /// A bash process that waits on the `lifeline_` pipe, and then removes the folder.
  pid_t cleaner_ = 0;
};

}  // namespace troupe
