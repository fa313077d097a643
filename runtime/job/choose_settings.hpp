#pragma once

// This file chooses the settings that a user has left open, by trying them on a held-out part of
// the data. The job then trains on all of the data. docs/tables.md has the rules.

#include <span>

#include "runtime/job/describe_input.hpp"

namespace troupe {

/// What the functions below work with.
struct SettingsSearch {
  const Host& host;
  TrainingSample& sample;
  /// The job as the user gave it, before any default was filled in.
  const pb::Job& given;
  /// A function that is called now and then, and may throw to end the search.
  std::function<void()> check;
};

/// Returns the built-in models among which troupe chooses for a format, with the simplest first.
std::vector<std::string> models_to_try(const pb::Input& input);

/// Returns the best of `candidates`, which are resolved jobs that differ in their model, with a
/// batch size and a number of passes that suit the data.
pb::Job choose_model(const SettingsSearch& search, std::vector<pb::Job> candidates);

/// Suits the shuffling, the batch size and the learning rate of a job with a named model to a small
/// data set. Warns if more passes would make the model much better.
void suit_to_small_data(const SettingsSearch& search, pb::Job& job);

}  // namespace troupe
