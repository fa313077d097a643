#include "runtime/storage/copy_model.hpp"

#include <absl/cleanup/cleanup.h>

#include "runtime/base/error.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/storage/draft_file.hpp"
#include "runtime/storage/partition_file.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// Copies a file from one folder to another, where it appears whole. Throws if it does not have the
/// `checksum` that is given.
void copy_between(Disk& disk, const std::string& from, const std::string& to,
                  const std::string& name, std::optional<uint64_t> checksum) {
  const auto source = disk.open(join_path(from, name), 0);
  // With this name, a draft that a crash has left is removed by the next save.
  DraftFile draft(disk, join_path(to, fmt::format("copy-draft{}", kRowsExtension)));
  const auto sink = draft.create();
  Checksum found;
  std::vector<char> buffer(1 << 20);
  while (const size_t count = source->read(buffer)) {
    found.add({buffer.data(), count});
    sink->write({buffer.data(), count});
    InterruptionCheck::poll();
  }
  if (checksum && found.value() != *checksum) {
    throw Error("{}: the file is damaged: its checksum is wrong\n  restore the model from a copy",
                join_path(from, name));
  }
  sink->sync();
  draft.rename_to(join_path(to, name));
}

}  // namespace

void copy_model(Disk& disk, const std::string& from, const std::string& to) {
  const pb::SavedModel model = read_model(disk, from);
  absl::Cleanup discard = [&] { remove_unsaved_files(disk, to); };
  for (const std::string& name : row_files_of(model, from)) {
    const auto partition = std::ranges::find(model.partitions(), name, &pb::SavedPartition::file);
    copy_between(disk, from, to, name, partition->checksum());
  }
  commit_model(disk, to, model);
  std::move(discard).Cancel();
}

void copy_side_files(Disk& disk, const std::string& from, const std::string& to) {
  for (const std::string& name : disk.list(from)) {
    if (is_side_file(name)) copy_between(disk, from, to, name, std::nullopt);
  }
}

}  // namespace troupe
