#include "apps/cli/terminal/output.hpp"

#include <spdlog/spdlog.h>

#include "apps/cli/terminal/console.hpp"
#include "runtime/base/error.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {
namespace {

[[noreturn]] void refuse_file_of_model(const std::string& path) {
  throw UsageError("{}: that file belongs to a saved model\n  choose another --output", path);
}

}  // namespace

Output::Output(const Host& host, std::string path, const pb::Input& input)
    : disk_(host.disk), path_(std::move(path)) {
  if (path_.empty() || path_ == "-" || path_ == "/dev/stdout") return;
  const auto remote = RemoteFolder::at(host, path_, input);
  remote ? open_remote(*remote) : open_local();
}

void Output::open_local() {
  if (is_file_of_model(disk_, path_)) refuse_file_of_model(path_);
  const auto info = disk_.info(path_);
  is_file_ = !path_.starts_with("/dev/fd/") && (!info || info->kind == FileInfo::Kind::kFile);
  if (is_file_) removal_.emplace(draft_ = path_ + ".partial");
  file_ = disk_.create(is_file_ ? draft_ : path_);
}

void Output::open_remote(const RemoteFolder& target) {
  auto [folder, name] = target.as_file();
  if (is_name_in_model(name) && folder.has(std::string(kManifest))) refuse_file_of_model(path_);
  folder.require_writable();
  remote_.emplace(std::move(folder));
  path_ = std::move(name);
  is_file_ = true;
  file_ = disk_.create(join_path(scratch_.emplace().path(), path_));
}

Output::~Output() {
  try {
    if (!draft_.empty()) disk_.remove(draft_);
  } catch (const Error& error) {
    spdlog::warn("{}", error.what());
  }
}

void Output::write(std::string_view text) { file_ ? file_->write(text) : print(text); }

void Output::write_if_large(std::string& text) {
  if (text.size() < 65536) return;
  write(text);
  text.clear();
}

void Output::finish() {
  if (remote_ && scratch_) {
    file_->sync();
    return remote_->put(scratch_->path(), {path_});
  }
  if (draft_.empty()) return;
  file_->sync();
  disk_.rename(draft_, path_);
  draft_.clear();
  removal_.reset();
}

}  // namespace troupe::cli
