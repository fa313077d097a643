#pragma once

// This folder writes and reads what outlives a process: saved models, checkpoints and the master's
// ledger. docs/stored-formats.md describes the formats.
//
// A saved model is a folder with one file for each partition, and a manifest, `__model__`, that
// names them. In a model and in a checkpoint alike, the files of rows are synced first, and one
// atomic step then makes them count. So a crash leaves either the old state or the new one.

#include <memory>
#include <string>

#include "messages/stored.pb.h"
#include "runtime/base/model_files.hpp"
#include "runtime/host/disk.hpp"
#include "runtime/params/exchange/growth.hpp"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// The newest version of the saved model format.
inline constexpr uint32_t kModelFormatVersion = 4;
/// Returns the version that is written into a model's `__model__`. It is the oldest one whose
/// readers would understand the model.
uint32_t format_version_of(const pb::SavedModel& model);

/// Creates `folder`, checks that it can be written to, and locks other jobs out of it for as long
/// as the result lives. It also removes the files of any unfinished save.
std::shared_ptr<void> claim_folder(Disk& disk, const std::string& folder);

/// Puts a marker file in `folder` for as long as the result lives. Other nodes look for it to check
/// that they see the same folder.
std::shared_ptr<void> mark_folder(Disk& disk, const std::string& folder, uint64_t mark);
bool has_mark(Disk& disk, const std::string& folder, uint64_t mark);
/// Throws unless the output folder has the marker file that `mark_folder` made.
void require_mark(Disk& disk, const std::string& folder, uint64_t mark);

/// Writes `__model__` in one atomic step, which makes the partition files that `model` names the
/// folder's model. It then removes the files of earlier models. A crash before that step leaves the
/// earlier model intact.
void commit_model(Disk& disk, const std::string& folder, const pb::SavedModel& model);

/// Removes the files that an unfinished save has left in `folder`, which the caller must have
/// claimed. It does not throw, and removes nothing if the folder has a `__model__` that it cannot
/// read.
void remove_unsaved_files(Disk& disk, const std::string& folder);

bool has_model(Disk& disk, const std::string& folder);
/// Whether this is the name of a file that troupe keeps beside a model, and that the model does not
/// need.
bool is_side_file(std::string_view name);
/// Whether one of a model's files could have this name.
bool is_name_in_model(std::string_view name);
/// Returns the names of the partitions' files, in order. Throws if one would lead out of the
/// model's `folder`.
std::vector<std::string> row_files_of(const pb::SavedModel& model, const std::string& folder);
/// Whether `path` is in the folder of a saved model, and has the name of one of a model's files.
bool is_file_of_model(Disk& disk, const std::string& path);

/// Reads `__model__`. Throws if it is missing or damaged, or has a newer format. To read a model
/// that another job may replace meanwhile, pass a PinnedModel as the disk.
pb::SavedModel read_model(Disk& disk, const std::string& folder);
/// `read_manifest` and `parse_manifest` are the two steps of `read_model`.
std::string read_manifest(Disk& disk, const std::string& folder);
pb::SavedModel parse_manifest(std::string_view bytes, const std::string& folder);

/// Loads a new store's partitions from a saved model, whose tables must have the same names and
/// shapes, unless `growth` says where their weights go. All other weights of a grown table are 0.
/// The placement may differ. A table's optimiser state is loaded only if its optimiser is the same.
void load_parameters(Disk& disk, const std::string& folder, const pb::SavedModel& model,
                     ParameterStore& store, const Growth& growth = {});

/// Returns `job` without the settings that make a store keep more than its weights and counts. Use
/// it for a store that is only read.
pb::Job without_optimizer_state(pb::Job job);

/// Loads a saved model's weights into a new store, without the optimiser's state.
std::unique_ptr<ParameterStore> load_weights(Disk& disk, const std::string& folder,
                                             const pb::SavedModel& model,
                                             const Budget* budget = nullptr);

/// Returns the size of the model's partition files.
uint64_t bytes_of_model(const pb::SavedModel& model);
/// Returns a hash of all the model's weights, in which each row is hashed with its table and key.
std::string model_digest(const pb::SavedModel& model);
/// Whether the folder has a model with this digest.
bool holds_model(Disk& disk, const std::string& folder, const std::string& digest);

}  // namespace troupe
