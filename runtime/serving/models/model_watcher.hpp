#pragma once

#include <optional>

#include "runtime/host/host.hpp"
#include "runtime/serving/models/served_models.hpp"

namespace troupe {

/// Keeps one of the served models up to date. Not thread-safe.
///
/// A source without a state folder gets the model in its folder. One with a state folder gets the
/// published checkpoint, unless the folder's model is newer or is the job's final one. A version
/// that cannot be loaded leaves the current one in place. It is tried again as soon as its files
/// change, and otherwise after pauses that grow to a minute.
class ModelWatcher {
 public:
  ModelWatcher(const Host& host, std::shared_ptr<ServedModels> models, ModelSource source)
      : host_(host), models_(std::move(models)), source_(std::move(source)) {}

  /// Looks at the files once, and loads and publishes a new version if there is one. It also frees
  /// the old versions that no request holds any more. An Error or a lack of memory is recorded in
  /// the model's status, and is not thrown.
  void look();
  /// Whether an old version is waiting for its last request, so that `look` should be called soon.
  bool has_old_versions() const { return !retired_.empty(); }

 private:
  /// What tells one content of a file from another, without reading all of it.
  struct Stamp {
    uint64_t hash = 0;
    /// When the file was written, in nanoseconds.
    uint64_t written = 0;
    bool operator==(const Stamp&) const = default;
  };
  /// The stamps of the manifest and the publication. Each is empty if its file is missing.
  struct Stamps {
    std::optional<Stamp> model;
    std::optional<Stamp> publication;
    /// Whether checkpoints must not be served, because a stream's job validates its models or one
    /// of its versions is pinned. `publication` is then empty.
    bool only_saved = false;
    bool operator==(const Stamps&) const = default;
  };

  std::optional<Stamp> stamp_of(const std::string& path) const;
  Stamps stamps() const;
  /// Returns a hash that changes when any file in the model's folder does.
  uint64_t hash_of_folder() const;

  /// Checks that the files of the version that is being served are still sound.
  void check_current();
  void update(const Stamps& now);
  /// Serves the folder's model. If `digest` is given, it does so only if the model has that digest.
  void serve_model(const Stamp& stamp, const std::optional<std::string>& digest = {});
  void publish(ModelVersion version, const Stamp& stamp);
  void fail(const std::string& why);
  void free_old_versions();

  Host host_;
  std::shared_ptr<ServedModels> models_;
  ModelSource source_;
  /// The stamps that were last acted on, and that of the file that the current version came from.
  std::optional<Stamps> seen_;
  std::optional<Stamp> served_;
  /// When the last publication that this watcher has seen was written.
  std::optional<uint64_t> published_at_;

  /// These describe the last failure, until something has succeeded.
  std::string failure_;
  uint64_t folder_at_failure_ = 0;
  Seconds pause_{0};
  Time retry_at_;
  bool is_damaged_ = false;

  std::vector<std::shared_ptr<const ModelVersion>> retired_;
};

}  // namespace troupe
