#include "apps/cli/terminal/output.hpp"

#include <spdlog/spdlog.h>

#include "apps/cli/terminal/console.hpp"
#include "runtime/base/error.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {

Output::Output(Disk& disk, std::string path) : disk_(disk), path_(std::move(path)) {
  if (path_.empty() || path_ == "-" || path_ == "/dev/stdout") return;
  if (is_file_of_model(disk, path_))
    throw UsageError("{}: that file belongs to a saved model\n  choose another --output", path_);
  const auto info = disk.info(path_);
  const bool replaceable =
      !path_.starts_with("/dev/fd/") && (!info || info->kind == FileInfo::Kind::kFile);
  if (replaceable) removal_.emplace(draft_ = path_ + ".partial");
  file_ = disk.create(replaceable ? draft_ : path_);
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
  if (draft_.empty()) return;
  file_->sync();
  disk_.rename(draft_, path_);
  draft_.clear();
  removal_.reset();
}

}  // namespace troupe::cli
