#include "runtime/storage/index_file.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/checksum.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/storage/draft_file.hpp"

namespace troupe {
namespace {

/// `claim_folder` removes the files whose names start with ".troupe-".
constexpr std::string_view kIndexPrefix = ".troupe-index-";
constexpr int kIndexFormatVersion = 1;

}  // namespace

IndexFile::IndexFile(Disk& disk, std::string folder, std::string_view digest,
                     const pb::Items& items)
    : disk_(disk),
      folder_(std::move(folder)),
      stem_(fmt::format("{}{}-{}-", kIndexPrefix, kIndexFormatVersion, digest)),
      items_hash_(stable_hash(items.SerializeAsString())) {}

std::optional<std::string> IndexFile::find() const {
  for (const std::string& name : disk_.list(folder_)) {
    if (!name.starts_with(stem_)) continue;
    std::string path = join_path(folder_, name);
    if (name_for(path) == name) return path;
    spdlog::warn("{}: the index is not used, because its checksum is wrong", path);
  }
  return std::nullopt;
}

void IndexFile::replace(const std::function<void(const std::string&)>& write) const {
  // The others go first, because they may be what fills the disk.
  for (const std::string& name : disk_.list(folder_)) {
    if (name.starts_with(kIndexPrefix)) disk_.remove(join_path(folder_, name));
  }
  const std::string path =
      join_path(folder_, fmt::format("{}draft-{:016x}", kIndexPrefix, fresh_id()));
  DraftFile draft(disk_, path);
  const auto sink = draft.create();
  write(path);
  sink->sync();
  draft.rename_to(join_path(folder_, name_for(path)));
}

std::string IndexFile::name_for(const std::string& path) const {
  const auto source = disk_.open(path, 0);
  Checksum checksum;
  std::vector<char> buffer(1 << 20);
  while (const size_t count = source->read(buffer)) {
    checksum.add({buffer.data(), count});
    InterruptionCheck::poll();
  }
  return fmt::format("{}{:016x}", stem_, checksum.value() ^ items_hash_);
}

}  // namespace troupe
