#pragma once

// A stream is trained in rounds, each of which is a pass with tasks of its own. Between two rounds
// the job may publish its model, with a validation if it has files for one, and then a save.

#include <string>

#include "messages/plan.pb.h"

namespace troupe {

/// Returns how many rounds a stream has finished when it is at `stage`.
uint32_t rounds_before(const pb::Stage& stage);

/// Returns the next round once `stage` is over. The first round follows an empty Stage.
pb::Stage round_after(const pb::Stage& stage);
/// `validation_after` and `save_after` return a stage of publishing. It follows a finished
/// validation, or comes before a round that has not begun.
pb::Stage validation_after(const pb::Stage& stage);
pb::Stage save_after(const pb::Stage& stage, const std::string& folder);

/// Returns the name of a stream's stage for messages, such as "round 2".
std::string stream_stage_name(const pb::Stage& stage);

}  // namespace troupe
