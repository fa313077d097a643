#include "runtime/job/stages/stream_stages.hpp"

#include <fmt/core.h>

#include "runtime/job/stages/stages.hpp"

namespace troupe {
namespace {

pb::Stage next_in_stream(const pb::Stage& previous, pb::Stage::Kind kind, uint32_t pass) {
  pb::Stage stage;
  stage.set_number(previous.number() + 1);
  stage.set_kind(kind);
  stage.set_pass(pass);
  return stage;
}

}  // namespace

uint32_t rounds_before(const pb::Stage& stage) {
  return stage.pass() - (stage.kind() == pb::Stage::TRAIN ? 1 : 0);
}

pb::Stage round_after(const pb::Stage& stage) {
  return next_in_stream(stage, pb::Stage::TRAIN, stage.pass() + 1);
}

pb::Stage validation_after(const pb::Stage& stage) {
  pb::Stage validation = next_in_stream(stage, pb::Stage::EVALUATE, rounds_before(stage));
  validation.set_part(pb::Stage::VALID);
  return validation;
}

pb::Stage save_after(const pb::Stage& stage, const std::string& folder) {
  pb::Stage save = next_in_stream(stage, pb::Stage::SAVE, rounds_before(stage));
  save.set_folder(folder);
  return save;
}

std::string stream_stage_name(const pb::Stage& stage) {
  return stage.kind() == pb::Stage::TRAIN ? fmt::format("round {}", stage.pass())
                                          : stage_name(stage);
}

}  // namespace troupe
