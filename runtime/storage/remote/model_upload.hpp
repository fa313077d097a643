#pragma once

#include <string>

#include "runtime/data/input/remote_folder.hpp"

namespace troupe {

/// The upload of a model that has yet to be made. Whenever it fails or is killed, the remote folder
/// holds its old model or the new one, whole.
class ModelUpload {
 public:
  /// Throws unless the remote folder can be listed and written to.
  explicit ModelUpload(RemoteFolder remote);

  const std::string& url() const { return remote_.url(); }
  /// Uploads all that the local `folder` holds, apart from hidden files, and then removes the files
  /// of the models that this replaces. Its sub-folders may hold models too.
  void send(const std::string& folder) const;

 private:
  /// Uploads the files of rows, and checks that the store has them all.
  void send_rows(const std::string& folder, std::vector<std::string> names) const;

  RemoteFolder remote_;
  /// The files that were there before the model was made. Only these are ever removed, because a
  /// newer one may belong to an upload that another job has not finished.
  RemoteFiles earlier_;
};

}  // namespace troupe
