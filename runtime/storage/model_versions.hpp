#pragma once

// A job that trains on a stream saves each model as a version, which is a whole model in the folder
// OUTPUT/versions/N. It then publishes the version by copying it to OUTPUT itself. A user can pin
// an earlier version, which stays in OUTPUT until the pin is released.

#include <optional>
#include <string>
#include <vector>

#include "runtime/host/disk.hpp"

namespace troupe {

std::string version_folder(const std::string& output, uint64_t version);
/// Returns the numbers of the complete versions, in rising order.
std::vector<uint64_t> list_versions(Disk& disk, const std::string& output);
std::optional<uint64_t> pinned_version(Disk& disk, const std::string& output);
/// Returns the version that has the same weights as the model in `output`, if there is one. Among
/// several, that is the pinned one or else the latest.
std::optional<uint64_t> current_version(Disk& disk, const std::string& output);

/// Copies a complete version to `output` and returns true, unless a version is pinned. In both
/// cases it then removes the earlier versions, except for the pinned one and those among the last
/// `keep`. It may be repeated.
bool publish_version(Disk& disk, const std::string& output, uint64_t version, uint32_t keep);

/// Pins a version and copies it to `output`, whether a job is running or not. By default that is
/// the version before the current one. Returns its number, and throws if there is no such version.
uint64_t pin_version(Disk& disk, const std::string& output, std::optional<uint64_t> version);
/// Copies the latest version to `output`, and removes the pin. Returns that version's number, or
/// nothing if no version was pinned.
std::optional<uint64_t> release_pin(Disk& disk, const std::string& output);

/// Says whether the job validates its models before servers may take them.
void gate_followers(Disk& disk, const std::string& output, bool gated);
/// Removes the pin and the gate that a stream has left. A job with fixed files does this, because
/// it saves over `output` whatever they say.
void forget_pin_and_gate(Disk& disk, const std::string& output);
/// Whether a server must take the model in `output` and no checkpoint, because the job validates
/// its models or a version is pinned.
bool follows_only_saved(Disk& disk, const std::string& output);

}  // namespace troupe
