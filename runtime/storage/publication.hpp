#pragma once

// This file writes and reads the file in a state folder that tells servers which checkpoint to
// serve. They cannot ask the ledger, because the master has it locked.

#include "messages/stored.pb.h"
#include "runtime/host/disk.hpp"

namespace troupe {

std::string publication_path(const std::string& state);

/// Publishes a committed checkpoint of `job`, in one atomic step. The job's dictionary is written
/// only if it has changed.
void publish_checkpoint(Disk& disk, const std::string& state, pb::Job job, pb::TableFiles tables);
/// Publishes that the job has finished, with a model that has this digest.
void publish_end(Disk& disk, const std::string& state, const std::string& digest);

/// Each of these throws if its file is missing or damaged, or has a newer format.
pb::Publication read_publication(Disk& disk, const std::string& state);
pb::Dictionary read_published_dictionary(Disk& disk, const std::string& state, uint64_t checksum);

}  // namespace troupe
