#include "apps/cli/flags/spool_stdin.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include "runtime/host/temp_folder.hpp"

namespace troupe::cli {
namespace {

void spool(Disk& disk, std::string& path) {
  const auto info = disk.info(path);
  if (!info || info->kind != FileInfo::Kind::kStream) return;
  static const TempFolder folder;
  static int streams = 0;
  const bool is_stdin = path == "-" || path == "/dev/stdin";
  const std::string copy =
      join_path(folder.path(), is_stdin ? "stdin" : fmt::format("stream-{}", ++streams));
  if (disk.info(copy)) throw UsageError("stdin can be read only once");
  if (is_stdin && ::isatty(STDIN_FILENO) == 1) spdlog::info("reading the data from the terminal");
  const auto source = disk.open(path, 0);
  const auto file = disk.create(copy);
  std::vector<char> buffer(1 << 20);
  try {
    while (const size_t count = source->read(buffer)) file->write({buffer.data(), count});
  } catch (const Error& error) {
    throw Error("{}\n  a stream is copied to $TMPDIR first, which needs room for it", error.what());
  }
  path = copy;
}

}  // namespace

pb::Job spooled(Disk& disk, pb::Job job) {
  for (std::string& path : *job.mutable_train()) spool(disk, path);
  for (std::string& path : *job.mutable_test()) spool(disk, path);
  for (std::string& path : *job.mutable_valid()) spool(disk, path);
  for (std::string& path : *job.mutable_past()) spool(disk, path);
  return job;
}

}  // namespace troupe::cli
