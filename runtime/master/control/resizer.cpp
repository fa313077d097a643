#include "runtime/master/control/resizer.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

void Resizer::resize(uint32_t shards, const Responder<pb::Resized>& responder) {
  if (responder_) return responder.refuse({"the cluster is being resized already"});
  responder_ = responder;
  wanted_ = shards;
  if (!may_go_on()) return;
  pb::CheckFolder check;
  check.set_state(context_.state);
  check.set_mark(context_.ledger->raise_epoch());
  mark_.make(
      check.state(), check.mark(), [this, check] { check_folders(check); },
      [this](const std::string& why) { fail(why); });
}

void Resizer::check_folders(const pb::CheckFolder& check) {
  if (!may_go_on()) return;
  const uint32_t ranks = std::max(wanted_, membership_.roster().shard_count());
  std::vector<pb::NodeInfo> concerned;
  for (const auto& [id, node] : membership_.roster().nodes()) {
    if (has_role(node, pb::SHARD) && node.rank() < ranks) concerned.push_back(node);
  }
  const auto checked = [this](const std::vector<pb::Ready>& /*replies*/) {
    // The move needs a turn of its own, because a driver cannot end inside its checkpointer.
    const auto then = [this](bool /*taken*/) { context_.io.after({}, [this] { move(); }); };
    driver_ ? driver_->checkpoint(then) : then(false);
  };
  const auto refused = [this](const Refusal& refusal) { fail(refusal.message); };
  membership_.ask_all<pb::Ready>(concerned, check, {checked, refused});
}

bool Resizer::may_go_on() {
  const std::string missing = membership_.roster().missing(0, wanted_);
  if (wanted_ == membership_.roster().shard_count()) {
    pb::Resized same;
    same.set_before(wanted_);
    answer(same);
  } else if (!context_.ledger) {
    fail(
        "partitions move through checkpoints, and this master keeps none\n  start it with --state");
  } else if (context_.one_job) {
    fail(
        "launch keeps the shards that it started\n  stop it, and run it again with the same "
        "--state and other --shards");
  } else if (context_.io.has_kv_tables()) {
    fail("the cluster holds key-value tables, which cannot move");
  } else if (wanted_ == 0 || (driver_ && wanted_ > driver_->running().job().partitions())) {
    fail(fmt::format("the job has {0} partitions, so it takes from 1 to {0} shards",
                     driver_ ? driver_->running().job().partitions() : pb::Job().partitions()));
  } else if (!missing.empty()) {
    fail(fmt::format("the cluster lacks {}\n  start each with troupe node --role shard --rank I",
                     missing));
  }
  return responder_.has_value();
}

void Resizer::move() {
  mark_.remove();
  if (!may_go_on()) return;
  pb::Resized resized;
  resized.set_before(membership_.roster().shard_count());
  const Time paused = context_.host.clock.now();
  membership_.set_shard_count(wanted_);
  moving_ = true;
  if (driver_) driver_->end_epoch();
  moving_ = false;
  const auto moved = [this, resized, paused] {
    pb::Resized timed = resized;
    timed.set_pause_seconds(Seconds(context_.host.clock.now() - paused).count());
    spdlog::info("the cluster has gone from {} to {} shards, in {:.2f} s", timed.before(), wanted_,
                 timed.pause_seconds());
    answer(timed);
  };
  context_.commit(
      {}, [this, moved] { driver_ ? driver_->when_tables_are_ready(moved) : moved(); },
      [this](const std::string& why) { fail(why); });
}

void Resizer::answer(const pb::Resized& resized) {
  std::exchange(responder_, std::nullopt)->answer(resized);
}

void Resizer::fail(const std::string& why) {
  mark_.remove([refuse = std::exchange(responder_, std::nullopt)->refuse, why] { refuse({why}); });
}

}  // namespace troupe
