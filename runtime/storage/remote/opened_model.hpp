#pragma once

// This folder copies saved models to and from remote storage. Models are always written and loaded
// on a local disk, and only the command that the user typed runs a storage client for them.
//
// A store has no rename, but each file in it appears whole. A partition's file is named after its
// content, so a new model's files are uploaded beside the old model's. The manifest goes last, and
// the old files are removed after it. A reader that finds a file gone reads the manifest again.

#include <optional>
#include <string>

#include "messages/job.pb.h"
#include "runtime/host/temp_folder.hpp"
#include "runtime/storage/pinned_model.hpp"

namespace troupe {

/// A saved model that a command reads, which may be in a folder or in remote storage. A remote one
/// is downloaded to a temporary folder, which lasts as long as this object.
class OpenedModel {
 public:
  enum class Use {
    /// This process loads the weights.
    kLoadHere,
    /// Other processes load the weights, from the model's own folder or from `copy`.
    kLoadElsewhere,
    /// Only the manifest is read.
    kDescribe,
  };

  /// `path` may be empty, for no model. `input` has the settings for remote storage. Throws if a
  /// remote model cannot be downloaded.
  OpenedModel(const Host& machine, const std::string& path, const pb::Input& input, Use use);

  /// Returns a host on whose disk the model is found at `path`.
  const Host& host() const { return host_; }
  /// Returns the folder to which the model was downloaded, or "" if it is not remote.
  std::string copy() const { return scratch_ ? join_path(scratch_->path(), "model") : ""; }

 private:
  std::unique_ptr<TempFolder> scratch_;
  PinnedModel view_;
  Host host_;
};

}  // namespace troupe
