#include "runtime/data/input/remote_folder.hpp"

#include <absl/strings/str_split.h>
#include <spdlog/spdlog.h>

#include "runtime/base/tokens.hpp"
#include "runtime/data/input/urls.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/host/temp_folder.hpp"

namespace troupe {
namespace {

constexpr size_t kClientsAtOnce = 8;
/// The file with which a folder is tested. Its name is hidden, so it never counts as data.
constexpr const char* kProbeName = ".troupe-probe";

/// Whether rclone has a remote with this name. It has none if it is not installed.
bool is_rclone_remote(Shell& shell, const std::string& name, Seconds timeout) {
  const PipeCommand command{
      "! command -v rclone >/dev/null || rclone listremotes", name, timeout, {}, "list"};
  const std::vector<std::string> remotes = absl::StrSplit(
      shell.pipe(command, std::make_unique<JoinedSource>(""))->read_up_to(1 << 20), '\n');
  return std::ranges::count(remotes, name + ':') > 0;
}

const StorageClient* client_for_path(const Host& host, const std::string& path,
                                     const pb::Input& input) {
  const pb::Storage& storage = input.storage();
  if (const std::string scheme = scheme_of(path); !scheme.empty()) {
    if (const StorageClient* client = client_of_scheme(scheme)) return client;
    if (storage.has_name()) return &find_client(storage.name());
    throw UsageError("{}: troupe knows no client for {}:// URLs\n  pass --storage with one of {}",
                     path, scheme, storage_names());
  }
  const size_t colon = path.find_first_of(":/");
  if (colon == std::string::npos || path[colon] != ':') return nullptr;
  const std::string name = path.substr(0, colon);
  const bool wants_rclone = storage.name() == "rclone";
  // rclone also takes a remote's settings in place of its name, as in :s3,region=x:bucket.
  const bool has_settings = name.empty() || name.find(',') != std::string::npos;
  if ((wants_rclone && has_settings) ||
      is_rclone_remote(host.shell, name, Seconds(input.pipe_timeout_seconds()))) {
    return &find_client("rclone");
  }
  if (!host.disk.info(path)) {
    spdlog::log(wants_rclone ? spdlog::level::warn : spdlog::level::info,
                "{} is taken for a local path, because rclone has no remote {}", path, quote(name));
  }
  return nullptr;
}

/// Returns the script that uploads a file of this size, whose path it reads from stdin.
///
/// The file's content does not go through stdin, because if troupe were killed the client could
/// take a part for the whole. So nothing shows the client's progress, and the script prints for as
/// long as a slow upload would take. Only then does silence count towards the timeout.
std::string upload_script(const StorageClient& client, uint64_t bytes, Seconds timeout) {
  constexpr double kSlowBytesPerSecond = 65536;
  const double seconds =
      std::min(timeout.count(), 30.0) + static_cast<double>(bytes) / kSlowBytesPerSecond;
  return fmt::format(R"sh(put() {{ {}; }}
IFS= read -r -d '' TROUPE_LOCAL
for ((i = 0; i < {:.0f}; ++i)); do echo; sleep 0.2 &>/dev/null; done &
trap 'kill $! 2>/dev/null' EXIT
put)sh",
                     client.write, 5 * seconds);
}

/// Returns the client's own last words about a failure, if it had any.
std::string words_of_client(const CommandFailure& failure) {
  if (!failure.errors.empty()) return failure.errors.substr(failure.errors.rfind('\n') + 1);
  return failure.status == 0 ? "the client did not finish in time (--pipe-timeout), or was killed"
                             : fmt::format("the client ended with exit status {}", failure.status);
}

}  // namespace

std::optional<RemoteFolder> RemoteFolder::at(const Host& host, const std::string& path,
                                             const pb::Input& input) {
  const StorageClient* client = client_for_path(host, path, input);
  if (client == nullptr) return std::nullopt;
  return RemoteFolder(host, path, *client, Seconds(input.pipe_timeout_seconds()));
}

RemoteFolder::RemoteFolder(const Host& host, std::string url, const StorageClient& client,
                           Seconds timeout)
    : host_(host), url_(std::move(url)), client_(&client) {
  input_.set_pipe_timeout_seconds(timeout.count());
  input_.mutable_storage()->set_name(std::string(client.name));
  complete_storage(*input_.mutable_storage());
}

std::string RemoteFolder::path_of(const std::string& name) const {
  return url_.ends_with(':') ? url_ + name : join_path(url_, name);
}

std::pair<RemoteFolder, std::string> RemoteFolder::as_file() const {
  const size_t slash = url_.rfind('/');
  const size_t name = (slash == std::string::npos ? url_.rfind(':') : slash) + 1;
  if (name == url_.size() || url_.substr(0, name).ends_with("://"))
    throw UsageError("{}: that is a folder\n  add the name of a file to it", url_);
  RemoteFolder parent = *this;
  parent.url_.resize(name);
  return {parent, url_.substr(name)};
}

RemoteFiles RemoteFolder::list() const {
  // A client may spell a URL's host otherwise than it was given.
  const auto without_host = [](const std::string& path) {
    const size_t host = scheme_of(path).empty() ? std::string::npos : path.find("://") + 3;
    return host == std::string::npos ? path
                                     : path.substr(std::min(path.find('/', host), path.size()));
  };
  const std::string folder = without_host(path_of(""));
  RemoteFiles files;
  for (auto& [path, file] : list_everything(host_, input_, path_of(""))) {
    const std::string full = without_host(path);
    if (full.starts_with(folder) && !full.ends_with('/'))
      files[full.substr(folder.size())] = std::move(file);
  }
  return files;
}

bool RemoteFolder::has(const std::string& name) const {
  return !list_everything(host_, input_, path_of(name)).empty();
}

pb::Task RemoteFolder::file(const std::string& name) const {
  pb::Task file;
  file.set_path(path_of(name));
  file.set_remote(true);
  return file;
}

void RemoteFolder::get(const std::vector<pb::Task>& files, const std::string& folder) const {
  run_side_by_side(files.size(), kClientsAtOnce, [&](size_t i) {
    const std::string& path = files[i].path();
    fetch_remote(host_, input_, files[i],
                 join_path(folder, path.substr(path.find_last_of("/:") + 1)));
  });
}

void RemoteFolder::require_writable() const {
  const TempFolder scratch;
  const std::string probe = join_path(scratch.path(), kProbeName);
  host_.disk.create(probe)->write("troupe tests whether it can write here.\n");
  try {
    put_file(probe, kProbeName, Seconds(0));
  } catch (const CommandFailure& failure) {
    throw Error(
        "{} cannot be written to: {}\n  check the client's settings, or choose another --output",
        url_, words_of_client(failure));
  }
  remove({kProbeName});
}

void RemoteFolder::put(const std::string& folder, const std::vector<std::string>& names) const {
  run_side_by_side(names.size(), kClientsAtOnce, [&](size_t i) {
    try {
      put_file(join_path(folder, names[i]), names[i], Seconds(input_.pipe_timeout_seconds()));
    } catch (const CommandFailure& failure) {
      throw Error("{}: the upload failed: {}", path_of(names[i]), words_of_client(failure));
    }
  });
}

void RemoteFolder::put_file(const std::string& local, const std::string& name,
                            Seconds limit) const {
  const auto info = host_.disk.info(local);
  if (!info) throw Error("{}: it was removed before it could be uploaded", local);
  const Seconds timeout(input_.pipe_timeout_seconds());
  run_storage_command(
      host_, {upload_script(*client_, info->bytes, timeout), path_of(name), timeout, {}, "upload"},
      absolute_path(local), limit);
}

void RemoteFolder::remove(const std::vector<std::string>& names) const {
  const Seconds timeout(input_.pipe_timeout_seconds());
  try {
    run_side_by_side(names.size(), kClientsAtOnce, [&](size_t i) {
      run_storage_command(
          host_, {std::string(trim(client_->remove)), path_of(names[i]), timeout, {}, "remove"}, "",
          Seconds(0));
    });
  } catch (const CommandFailure& failure) {
    spdlog::warn("{}: files that are not needed stay there: {}", url_, words_of_client(failure));
  }
}

}  // namespace troupe
