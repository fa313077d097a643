#pragma once

#include <array>
#include <optional>

#include "runtime/master/job/speed_meter.hpp"

namespace troupe {

/// Works out how much of a whole job is done, and how long the rest will take. It assumes that no
/// pass is left out, and that each is the best so far and so is tested and saved.
///
/// Progress counts bytes of input, so it never falls. The time left follows from how long each kind
/// of stage has taken. Not thread-safe.
class Forecast {
 public:
  /// `plan` must outlive this object.
  Forecast(const pb::Plan& plan, pb::Stage first);

  /// Notes that `stage` opens. `resumed` says that a checkpoint had done a part of it.
  void begin_stage(const pb::Stage& stage, Time now, bool resumed);
  /// Fills in the progress and the time left. `so_far` describes `stage`, the current one.
  void describe(const pb::Stage& stage, const StageProgress& so_far, pb::Status& status) const;

 private:
  enum Kind { kScan, kScanOfHeldOut, kTrain, kValidation, kTest, kSave, kKinds };
  /// One number for each kind of stage.
  using ByKind = std::array<double, kKinds>;

  static Kind kind_of(const pb::Stage& stage);
  void weigh_inputs();
  /// Counts the stages that follow `stage`, up to the next pass. Returns whether there is one.
  bool count_until_pass(pb::Stage stage, double times, ByKind& counts) const;
  ByKind stages_after(const pb::Stage& stage) const;
  /// How long a whole stage of this kind takes, if anything tells. `current` is the open stage's
  /// kind.
  std::optional<double> seconds_of(Kind kind, Kind current, const StageProgress& so_far) const;
  std::optional<double> seconds_left(Kind current, const StageProgress& so_far,
                                     const ByKind& later) const;

  const pb::Plan& plan_;
  pb::Stage first_;
  /// Each kind's share of the job's progress, in bytes of input.
  ByKind weights_{};
  /// A moving average of the time from the start of a stage to the start of the next one.
  std::array<std::optional<double>, kKinds> measured_;
  /// The kind of the stage that is being timed, and when it began.
  std::optional<std::pair<Kind, Time>> timed_;
};

}  // namespace troupe
