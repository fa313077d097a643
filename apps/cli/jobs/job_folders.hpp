#pragma once

#include "apps/cli/flags/command.hpp"
#include "messages/plan.pb.h"
#include "runtime/storage/remote/model_upload.hpp"
#include "runtime/storage/remote/opened_model.hpp"

namespace troupe::cli {

/// Gives a job local folders in place of an --output and an --init-from that are in remote storage.
/// The starting model is downloaded before the job, and the output is uploaded after it. So the
/// nodes never run a storage client for a model, and need no credentials for it. The histories that
/// are built from events go in the same place.
class JobFolders {
 public:
  /// `asked` is the job before it is resolved. `use` says what is done with its starting model.
  JobFolders(const Host& machine, const Arguments& arguments, const pb::Job& asked,
             OpenedModel::Use use);
  JobFolders(const JobFolders&) = delete;
  JobFolders& operator=(const JobFolders&) = delete;
  /// Removes the folders, unless they hold something that has not been uploaded or is still needed.
  ~JobFolders();

  /// Returns a host on whose disk the starting model can be read by its name.
  const Host& host() const { return start_.host(); }

  enum class Nodes { kOnThisMachine, kAnywhere };
  /// Checks that the output can be uploaded, and makes the folders for the resolved `job`. They are
  /// in the `state` folder if that is not empty. Otherwise they are in $TMPDIR, or in the working
  /// folder for nodes that may be on other machines.
  void open(const pb::Job& job, const std::string& state, Nodes nodes);
  bool has_remote_start() const { return !start_.copy().empty(); }
  bool has_remote_output() const { return upload_.has_value(); }
  /// A folder that all the nodes can read, for a job that builds histories.
  const std::string& work_folder() const { return root_; }
  /// Makes the plan use the folders.
  void redirect(pb::Plan& plan) const;

  /// Uploads the output of the job that has ended with `summary`. If that fails, the error says
  /// where the model is.
  void upload(const pb::Summary& summary);
  /// Notes that the job is over for good, and will not be resumed.
  void close() { is_needed_ = false; }
  /// Notes that the job goes on without this process.
  void leave() { is_needed_ = true; }

 private:
  std::string output_folder() const { return join_path(root_, "model"); }
  void make_root(const pb::Job& job, const std::string& state, Nodes nodes);
  void tidy();

  Host machine_;
  pb::Job asked_;
  OpenedModel::Use use_;
  OpenedModel start_;
  std::optional<ModelUpload> upload_;
  /// The folder that holds the others. It is empty if the job needs none.
  std::string root_;
  std::optional<TempFolder> temporary_root_;
  std::shared_ptr<void> claim_;
  /// The copy of the starting model that shards in other processes load, if they need one.
  std::string starting_copy_;
  /// Whether the job may still use the folders after this process has ended.
  bool is_needed_ = false;
  bool is_uploaded_ = false;
  bool has_tried_upload_ = false;
};

}  // namespace troupe::cli
