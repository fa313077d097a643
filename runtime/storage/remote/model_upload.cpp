#include "runtime/storage/remote/model_upload.hpp"

#include <set>

#include "runtime/storage/partition_file.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// Returns the part of `name` up to its last slash, with that slash.
std::string folder_part(const std::string& name) { return name.substr(0, name.rfind('/') + 1); }

/// Adds the names of the files below `folder` to `names`, each with `prefix` in front.
void find_uploads(Disk& disk, const std::string& folder, const std::string& prefix,
                  std::set<std::string>& names) {
  for (const std::string& name : disk.list(folder)) {
    const auto info = disk.info(join_path(folder, name));
    if (name.starts_with('.') || !info) continue;
    if (info->kind == FileInfo::Kind::kFolder) {
      find_uploads(disk, join_path(folder, name), prefix + name + '/', names);
    } else {
      names.insert(prefix + name);
    }
  }
}

}  // namespace

// The listing comes first, because it waits for a store that is down.
ModelUpload::ModelUpload(RemoteFolder remote)
    : remote_(std::move(remote)), earlier_(remote_.list()) {
  remote_.require_writable();
}

void ModelUpload::send(const std::string& folder) const {
  Disk& disk = remote_.local_disk();
  if (!has_model(disk, folder)) throw Error("{}: the model to upload is not there", folder);
  std::set<std::string> names;
  find_uploads(disk, folder, "", names);
  std::vector<std::string> rows;
  std::vector<std::string> manifests;
  std::vector<std::string> others;
  for (const std::string& name : names) {
    const std::string own = name.substr(folder_part(name).size());
    (is_partition_file(own) ? rows : own == kManifest ? manifests : others).push_back(name);
  }
  send_rows(folder, std::move(rows));
  remote_.put(folder, manifests);
  remote_.put(folder, others);

  // A client that was killed may have left a draft, whose name it made by adding to the file's.
  std::vector<std::string> unneeded;
  for (const auto& [name, file] : earlier_) {
    const std::string inner = folder_part(name);
    if (name.find(kRowsExtension, inner.size()) != std::string::npos && !names.contains(name) &&
        names.contains(inner + std::string(kManifest))) {
      unneeded.push_back(name);
    }
  }
  remote_.remove(unneeded);
}

// A file can go missing if another job saves to the same folder, and takes it for an old one.
void ModelUpload::send_rows(const std::string& folder, std::vector<std::string> names) const {
  constexpr int kMaxUploads = 3;
  const std::vector<std::string> all = names;
  for (int upload = 0; upload < kMaxUploads; ++upload) {
    remote_.put(folder, names);
    const RemoteFiles listed = remote_.list();
    names = all;
    std::erase_if(names, [&](const std::string& name) {
      const auto local = remote_.local_disk().info(join_path(folder, name));
      return local && listed.contains(name) && listed.at(name).file_bytes() == local->bytes;
    });
    if (names.empty()) return;
  }
  throw Error("{}: it was uploaded {} times, and the store does not list it with its size",
              remote_.file(names[0]).path(), kMaxUploads);
}

}  // namespace troupe
