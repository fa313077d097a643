#pragma once

#include <sys/types.h>

#include <string>

#include "runtime/host/descriptor.hpp"

namespace troupe {

/// Returns $TMPDIR, or /tmp if that is not set.
std::string temp_root();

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
  /// Makes it an ordinary folder, which nothing removes.
  void keep();

  /// Marks a folder that other code has made in $TMPDIR, with a name that starts with "troupe-".
  /// Once the result is closed, `remove_abandoned` takes the folder for one of its own.
  static Descriptor adopt(const std::string& folder);
  /// Whether `path` lies in a marked folder, or in one of its sub-folders.
  static bool is_temporary(const std::string& path);

  /// Removes the folders in $TMPDIR that a TempFolder of this user and machine has made, and whose
  /// process has ended. A folder that cannot be removed is left as it is.
  static void remove_abandoned();

 private:
  /// Tells the cleaner what to do, and waits until it has ended.
  void end_cleaner(std::string_view line);

  std::string path_;
  /// The folder's mark, which stays locked for as long as the folder is in use.
  Descriptor mark_;
  Descriptor lifeline_;
  /// A bash process that waits on the `lifeline_` pipe, and then removes the folder.
  pid_t cleaner_ = 0;
};

}  // namespace troupe
