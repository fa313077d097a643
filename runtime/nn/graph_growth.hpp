#pragma once

#include "messages/job.pb.h"
#include "runtime/params/exchange/growth.hpp"

namespace troupe {

/// Returns `input` without the columns that were appended to those of `before`.
pb::Input without_new_columns(pb::Input input, const pb::Input& before);
/// Returns `input` without the classes that were appended to those of `before`.
pb::Input without_new_classes(pb::Input input, const pb::Input& before);

/// Finds where the weights of the model that `before` trained lie in the model of `now`. The result
/// is empty unless `now` has appended columns or classes. Throws if a weight would be lost, or
/// would get another meaning.
Growth growth_between(const pb::Job& before, const pb::Job& now);

}  // namespace troupe
