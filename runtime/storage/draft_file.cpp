#include "runtime/storage/draft_file.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"

namespace troupe {

DraftFile::~DraftFile() {
  try {
    if (exists_) disk_.remove(path_);
  } catch (const Error& error) {
    spdlog::warn("a partial file stays: {}", error.what());
  }
}

std::unique_ptr<Sink> DraftFile::create() {
  auto sink = disk_.create(path_);
  exists_ = true;
  return sink;
}

void DraftFile::rename_to(const std::string& path) {
  disk_.rename(path_, path);
  exists_ = false;
}

void DraftFile::write_as(const std::string& path, std::string_view bytes) {
  const auto sink = create();
  sink->write(bytes);
  sink->sync();
  rename_to(path);
}

}  // namespace troupe
