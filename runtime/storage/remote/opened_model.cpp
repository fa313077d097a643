#include "runtime/storage/remote/opened_model.hpp"

#include <spdlog/spdlog.h>

#include "runtime/data/input/remote_folder.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// Lists the files of a remote model. Throws if there is none.
RemoteFiles list_model(const RemoteFolder& remote) {
  RemoteFiles listed = remote.list();
  // Some clients remove a file just before its replacement takes its name.
  if (!listed.empty() && !listed.contains(std::string(kManifest))) listed = remote.list();
  if (listed.contains(std::string(kManifest))) return listed;
  throw Error("{}: no saved model is there\n  name a folder that troupe train --output wrote",
              remote.url());
}

/// Returns the files of `model` that the local `folder` still lacks.
std::vector<pb::Task> files_to_fetch(const RemoteFolder& remote, const RemoteFiles& listed,
                                     const pb::SavedModel& model, const std::string& folder) {
  std::vector<pb::Task> files;
  for (int i = 0; const std::string& name : row_files_of(model, remote.url())) {
    // A broken read can go on from the middle only for a file as it was listed.
    pb::Task file = listed.contains(name) ? listed.at(name) : remote.file(name);
    file.set_file_bytes(model.partitions(i++).bytes());
    if (!remote.local_disk().info(join_path(folder, name))) files.push_back(std::move(file));
  }
  for (const auto& [name, file] : listed) {
    if (is_side_file(name)) files.push_back(remote.file(name));
  }
  return files;
}

void download_model(const RemoteFolder& remote, const std::string& folder, OpenedModel::Use use) {
  constexpr int kMaxDownloads = 10;
  Disk& disk = remote.local_disk();
  std::string tried;
  std::exception_ptr failure;
  for (int download = 0; download < kMaxDownloads; ++download) {
    const RemoteFiles listed = list_model(remote);
    remote.get({remote.file(std::string(kManifest))}, folder);
    std::string manifest = read_manifest(disk, folder);
    if (failure && manifest == tried) std::rethrow_exception(failure);
    if (failure) spdlog::info("{}: the model was replaced, so the new one is read", remote.url());
    try {
      const pb::SavedModel model = parse_manifest(manifest, remote.url());
      if (use == OpenedModel::Use::kDescribe) return;
      remove_unsaved_files(disk, folder);
      return remote.get(files_to_fetch(remote, listed, model, folder), folder);
    } catch (const Error&) {
      InterruptionCheck::poll();
      failure = std::current_exception();
    }
    tried = std::move(manifest);
  }
  throw Error("{}: the model was replaced {} times while it was being read\n  read it again later",
              remote.url(), kMaxDownloads);
}

/// Returns a temporary folder that holds a copy of the model at `path`, or null if that is local.
std::unique_ptr<TempFolder> download_if_remote(const Host& machine, const std::string& path,
                                               const pb::Input& input, OpenedModel::Use use) {
  const auto remote = RemoteFolder::at(machine, path, input);
  if (!remote) return nullptr;
  auto scratch = std::make_unique<TempFolder>();
  download_model(*remote, join_path(scratch->path(), "model"), use);
  return scratch;
}

}  // namespace

// A local model is pinned only if it is loaded here, because the files of a pinned model keep their
// space on the disk until they are read.
OpenedModel::OpenedModel(const Host& machine, const std::string& path, const pb::Input& input,
                         Use use)
    : scratch_(download_if_remote(machine, path, input, use)),
      view_(machine.disk, scratch_ || use == Use::kLoadHere ? path : "", copy()),
      host_(view_.in(machine)) {}

}  // namespace troupe
