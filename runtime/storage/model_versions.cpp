#include "runtime/storage/model_versions.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/storage/copy_model.hpp"
#include "runtime/storage/draft_file.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// Each attempt waits for a second, and the holder of the lock may be copying a large model.
constexpr int kVersionLockAttempts = 600;

std::string versions_of(const std::string& output) { return join_path(output, "versions"); }
std::string pin_of(const std::string& output) { return join_path(versions_of(output), "_pinned"); }
std::string gate_of(const std::string& output) { return join_path(versions_of(output), "_gated"); }

/// Keeps a job and `troupe rollback` from changing `output` at the same time. The lock of `output`
/// itself cannot do that, because a job holds it for as long as it runs.
std::shared_ptr<void> lock_versions(Disk& disk, const std::string& output) {
  for (int attempt = 0; attempt < kVersionLockAttempts; ++attempt) {
    if (auto lock = disk.lock(versions_of(output))) return lock;
    InterruptionCheck::poll();
  }
  throw Error("{}: another process is still changing the model's version\n  try again later",
              output);
}

/// Returns the numbers of all version folders, complete or not, in rising order.
std::vector<uint64_t> version_folders(Disk& disk, const std::string& output) {
  std::vector<uint64_t> numbers;
  if (!disk.info(versions_of(output))) return numbers;
  for (const std::string& name : disk.list(versions_of(output))) {
    if (const auto number = parse_id(name); number && std::to_string(*number) == name)
      numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

void copy_version(Disk& disk, const std::string& output, uint64_t version) {
  copy_model(disk, version_folder(output, version), output);
  copy_side_files(disk, version_folder(output, version), output);
}

void remove_version(Disk& disk, const std::string& folder) {
  // The manifest goes first, so that a crash cannot leave a version that only looks complete.
  disk.remove(join_path(folder, kManifest));
  disk.sync_folder(folder);
  for (const std::string& name : disk.list(folder)) disk.remove(join_path(folder, name));
  disk.remove(folder);
}

void remove_versions_before(Disk& disk, const std::string& output, uint64_t version, uint32_t keep,
                            std::optional<uint64_t> pinned) {
  std::vector<uint64_t> newest_first = version_folders(disk, output);
  std::ranges::reverse(newest_first);
  uint32_t kept = 1;
  for (const uint64_t number : newest_first) {
    if (number >= version) continue;
    const std::string folder = version_folder(output, number);
    const bool is_recent = has_model(disk, folder) && kept++ < keep;
    if (!is_recent && number != pinned) remove_version(disk, folder);
  }
}

void require_versions(Disk& disk, const std::string& output) {
  if (!list_versions(disk, output).empty()) return;
  throw Error(
      "{}: it has no versions\n  name the --output of a job that trains on a stream, once it has "
      "saved a model",
      output);
}

}  // namespace

std::string version_folder(const std::string& output, uint64_t version) {
  return join_path(versions_of(output), std::to_string(version));
}

std::vector<uint64_t> list_versions(Disk& disk, const std::string& output) {
  std::vector<uint64_t> numbers = version_folders(disk, output);
  std::erase_if(numbers,
                [&](uint64_t number) { return !has_model(disk, version_folder(output, number)); });
  return numbers;
}

std::optional<uint64_t> pinned_version(Disk& disk, const std::string& output) {
  std::string text;
  try {
    if (!disk.info(pin_of(output))) return std::nullopt;
    text = read_small_file(disk, pin_of(output), 1);
  } catch (const Error&) {
    if (disk.info(pin_of(output))) throw;
    return std::nullopt;
  }
  if (const auto version = parse_id(text.substr(0, text.find('\n')))) return version;
  throw Error("{}: the file is damaged\n  run troupe rollback {} with --to N or --release",
              pin_of(output), output);
}

std::optional<uint64_t> current_version(Disk& disk, const std::string& output) {
  if (!has_model(disk, output)) return std::nullopt;
  const std::string digest = model_digest(read_model(disk, output));
  const std::optional<uint64_t> pinned = pinned_version(disk, output);
  std::optional<uint64_t> found;
  for (const uint64_t version : list_versions(disk, output)) {
    if (!holds_model(disk, version_folder(output, version), digest)) continue;
    found = version;
    if (version == pinned) break;
  }
  return found;
}

bool publish_version(Disk& disk, const std::string& output, uint64_t version, uint32_t keep) {
  const auto lock = lock_versions(disk, output);
  const std::optional<uint64_t> pinned = pinned_version(disk, output);
  if (!pinned) copy_version(disk, output, version);
  remove_versions_before(disk, output, version, keep, pinned);
  return !pinned;
}

uint64_t pin_version(Disk& disk, const std::string& output, std::optional<uint64_t> version) {
  require_versions(disk, output);
  const auto lock = lock_versions(disk, output);
  const std::vector<uint64_t> versions = list_versions(disk, output);
  if (!version) {
    const std::optional<uint64_t> current = current_version(disk, output);
    if (!current)
      throw Error("{}: its model is none of its versions\n  choose one with --to N", output);
    const auto found = std::ranges::find(versions, *current);
    if (found == versions.begin()) {
      throw Error(
          "{}: it has version {}, and no earlier one is kept\n  to keep more, train with a higher "
          "--keep-versions",
          output, *current);
    }
    version = *(found - 1);
  }
  if (!std::ranges::binary_search(versions, *version)) {
    throw Error("{}: it has no version {}\n  choose one of {}", output, *version,
                fmt::join(versions, ", "));
  }
  // The copy comes first, so that a damaged version changes nothing.
  copy_version(disk, output, *version);
  DraftFile(disk, pin_of(output) + ".draft")
      .write_as(pin_of(output), fmt::format("{}\n", *version));
  return *version;
}

std::optional<uint64_t> release_pin(Disk& disk, const std::string& output) {
  require_versions(disk, output);
  const auto lock = lock_versions(disk, output);
  if (!disk.info(pin_of(output))) return std::nullopt;
  const uint64_t latest = std::ranges::max(list_versions(disk, output));
  copy_version(disk, output, latest);
  disk.remove(pin_of(output));
  disk.sync_folder(versions_of(output));
  return latest;
}

void gate_followers(Disk& disk, const std::string& output, bool gated) {
  if (gated == disk.info(gate_of(output)).has_value()) return;
  if (!gated) return disk.remove(gate_of(output));
  disk.make_folder(versions_of(output));
  disk.sync_folder(output);
  DraftFile(disk, gate_of(output) + ".draft").write_as(gate_of(output), "");
}

void forget_pin_and_gate(Disk& disk, const std::string& output) {
  gate_followers(disk, output, false);
  if (disk.info(pin_of(output))) disk.remove(pin_of(output));
}

bool follows_only_saved(Disk& disk, const std::string& output) {
  return disk.info(gate_of(output)) || disk.info(pin_of(output));
}

}  // namespace troupe
