#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/data/input/remote_files.hpp"

namespace troupe {

/// A folder in remote storage, which is read and written with one of the built-in clients. Each
/// file appears whole, but a store has no rename and no lock. A name is a file's path below the
/// folder. Outages are waited out for the input's pipe timeout. Thread-safe.
class RemoteFolder {
 public:
  /// Returns the folder that `path` names, or nothing if it is a local path. It is remote if it is
  /// a URL, or starts with the name of one of rclone's remotes and a colon. Throws a UsageError if
  /// neither the URL's scheme nor the input's storage names a client.
  static std::optional<RemoteFolder> at(const Host& host, const std::string& path,
                                        const pb::Input& input);

  const std::string& url() const { return url_; }
  Disk& local_disk() const { return host_.disk; }
  /// Returns the folder that this path lies in, and the path's name there.
  std::pair<RemoteFolder, std::string> as_file() const;

  /// Returns every file below the folder, by name. A folder that does not exist has none.
  RemoteFiles list() const;
  bool has(const std::string& name) const;
  /// Describes a file without its size, so that it is read as it is at that time.
  pb::Task file(const std::string& name) const;
  /// Copies files into the local `folder`, each under the last part of its path.
  void get(const std::vector<pb::Task>& files, const std::string& folder) const;

  /// Writes a small file and removes it again. Throws if it cannot be written.
  void require_writable() const;
  /// Copies the files with these names from the local `folder`, in no particular order.
  void put(const std::string& folder, const std::vector<std::string>& names) const;
  /// Removes files. It does not wait for an outage, and a failure is only logged.
  void remove(const std::vector<std::string>& names) const;

 private:
  RemoteFolder(const Host& host, std::string url, const StorageClient& client, Seconds timeout);

  std::string path_of(const std::string& name) const;
  void put_file(const std::string& local, const std::string& name, Seconds limit) const;

  Host host_;
  std::string url_;
  const StorageClient* client_;
  /// The client's commands and the timeout, in the form that reading takes them.
  pb::Input input_;
};

}  // namespace troupe
