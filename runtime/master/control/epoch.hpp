#pragma once

#include "runtime/master/control/membership.hpp"

namespace troupe {

/// The state of a preparation step: not yet requested, requested, or finished.
enum class Readiness { kNeeded, kAsked, kDone };

/// A stretch of a job with one set of shards. The classes that run the job use this struct to wait
/// for replies, the disk and timers. Their callbacks all run inside `update`, so none runs once the
/// epoch is over, and one that throws fails the job.
struct Epoch {
  const MasterContext& context;
  Membership& membership;
  uint64_t number;
  /// The shards by rank. It is empty until they are asked to prepare their tables.
  std::vector<pb::NodeInfo> shards = {};
  /// Runs a change to the job, unless the epoch is over. A copy of this function is safe to call at
  /// any time, even after the Epoch is destroyed.
  std::function<void(const Callback&)> update = {};

  /// Asks some of the shards, and calls `then(replies)`. A refusal fails the job.
  template <class Reply, class Request, class Then>
  void ask_shards(std::span<const pb::NodeInfo> some, const Request& request, Then then) const {
    const auto answer = [update = update, then](const std::vector<Reply>& replies) {
      update([&] { then(replies); });
    };
    const auto refuse = [fail = failing()](const Refusal& refusal) {
      // When a shard's actor ends, its node joins anew, which ends the epoch.
      if (refusal.code != ErrorCode::kRoleIsDown) fail(refusal.message);
    };
    membership.ask_all<Reply>(some, request, {answer, refuse});
  }
  /// Asks all the shards, and calls `then(replies)`. A refusal fails the job.
  template <class Reply, class Request, class Then>
  void ask_shards(const Request& request, Then then) const {
    ask_shards<Reply>(shards, request, std::move(then));
  }

  /// Runs `work` on the disk thread, commits the ledger if there is one, and calls `then`. By then
  /// all that earlier epochs left to write is written too. A failure fails the job.
  void commit(Callback then, Callback work = {}) const {
    context.commit(std::move(work), guarded(std::move(then)), failing());
  }

  void wait(Seconds time, Callback then) const { context.io.after(time, guarded(std::move(then))); }

  /// Wraps `change` in a callback that does nothing once the epoch is over, and that fails the job
  /// if `change` throws. The callback does this by running `change` inside `update`.
  Callback guarded(Callback change) const {
    return [update = update, change = std::move(change)] { update(change); };
  }
  /// Returns a callback that fails the job with its message, unless the epoch is over.
  OnFailure failing() const {
    return [update = update](const std::string& why) { update([&] { throw Error("{}", why); }); };
  }
};

}  // namespace troupe
