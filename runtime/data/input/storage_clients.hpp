#pragma once

// These are the shell commands with which troupe drives the storage clients that it knows. Each
// command gets a path in $TROUPE_FILE.

#include <string>
#include <string_view>

#include "messages/job.pb.h"
#include "runtime/host/command_failure.hpp"

namespace troupe {

struct StorageClient {
  std::string_view name;
  /// The URL schemes that choose this client, with spaces between.
  std::string_view schemes = {};
  /// These two are stored in jobs, and `read` also in caches and in users' --allow-only-pipe. So
  /// their text must not change.
  std::string_view list;
  std::string_view read;
  /// Lists the files whose paths start with the given text.
  std::string_view list_prefix;
  /// Prints a file from the byte $TROUPE_OFFSET on. It is empty if the client cannot do that.
  std::string_view read_from = {};
  /// Is run when a listing has failed with the exit status $TROUPE_STATUS. It succeeds only if the
  /// reason is that the path does not exist.
  std::string_view is_missing;
  /// Copies the local file $TROUPE_LOCAL to the path, where it appears whole. It is a single line.
  std::string_view write;
  /// Removes a file. It succeeds if there is none.
  std::string_view remove;
};

std::string storage_names();
/// Fills in the list and read commands of a storage that is given by name. Throws if either command
/// is still missing afterwards.
void complete_storage(pb::Storage& storage);
/// Returns the client that --storage knows by this name. Throws a UsageError if there is none.
const StorageClient& find_client(const std::string& name);
/// Returns the client that is the default for URLs of this scheme, or null if there is none.
const StorageClient* client_of_scheme(const std::string& scheme);
/// Returns the client that a URL's scheme chooses. Throws a UsageError if there is none.
const StorageClient& client_for_url(const std::string& url);
/// Returns the client whose list or read command this is, or null for a user's own command.
const StorageClient* client_of_command(std::string_view command);

/// What the failure of a storage command means, as far as its exit status and S3's error codes say.
enum class StorageFault {
  /// The store may be down or out of reach, so waiting may help.
  kOutage,
  /// The command cannot be run, or the store has refused it.
  kMistake,
  kNotFound,
};

StorageFault fault_of(const CommandFailure& failure);

}  // namespace troupe
