#pragma once

#include <memory>
#include <string>

#include "messages/stored.pb.h"
#include "runtime/host/disk.hpp"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// A saved model is a folder: one file for each partition, and `__model__`, which names them.
inline constexpr uint32_t kModelFormatVersion = 1;

/// Makes `folder`, proves that it can be written, and keeps other jobs out while the result lives.
std::shared_ptr<void> claim_folder(Disk& disk, const std::string& folder);

/// Leaves a mark in `folder` while the result lives, by which other nodes can tell that they see
/// the same folder.
std::shared_ptr<void> mark_folder(Disk& disk, const std::string& folder, uint64_t mark);
bool has_mark(Disk& disk, const std::string& folder, uint64_t mark);
/// For an output folder: throws if it has not.
void require_mark(Disk& disk, const std::string& folder, uint64_t mark);

/// Makes the partition files that `model` names the folder's model, in one step, and then removes
/// the files of earlier models. Until that step, a crash leaves the earlier model whole.
void commit_model(Disk& disk, const std::string& folder, const pb::SavedModel& model);

/// Reads `__model__`. Throws if it is missing, damaged or of a later format.
pb::SavedModel read_model(Disk& disk, const std::string& folder);

/// Fills a new store with its share of a saved model, whose tables must have the same shapes. The
/// placement may differ. Optimiser state is loaded only if the optimiser is the same.
void load_parameters(Disk& disk, const std::string& folder, const pb::SavedModel& model,
                     ParameterStore& store);

/// `job` for a store that is only read, and so takes no more memory than its weights.
pb::Job without_optimizer_state(pb::Job job);

/// A saved model's weights, without optimiser state.
std::unique_ptr<ParameterStore> load_weights(Disk& disk, const std::string& folder,
                                             const pb::SavedModel& model,
                                             const Budget* budget = nullptr);

/// A hash of all weights, each with its table and key.
std::string model_digest(const pb::SavedModel& model);
/// Whether the folder has a model with this digest.
bool holds_model(Disk& disk, const std::string& folder, const std::string& digest);

}  // namespace troupe
