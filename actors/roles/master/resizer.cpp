#include "actors/roles/master/resizer.hpp"

#include <spdlog/spdlog.h>

#include "runtime/kv/kv_placement.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {

void Resizer::resize(uint32_t shards, const Promise<pb::Resized>& promise) {
  if (promise_) return refuse(promise)("the cluster is being resized already");
  promise_ = promise;
  wanted_ = shards;
  if (!may_go_on()) return;
  pb::CheckFolder check;
  check.set_state(node_.settings.state);
  check.set_mark(node_.ledger->raise_epoch());
  try {
    mark_ = mark_folder(node_.host.disk, check.state(), check.mark());
  } catch (const Error& error) {
    return fail(error.what());
  }
  std::vector<pb::NodeInfo> concerned;
  for (const auto& [id, node] : membership_.roster().nodes()) {
    if (has_role(node, pb::SHARD) &&
        node.rank() < std::max(shards, membership_.roster().shard_count()))
      concerned.push_back(node);
  }
  gather<pb::Ready>(
      self_, [&](size_t i) { return membership_.reach<Shard>(id_of(concerned[i])); },
      std::vector(concerned.size(), check),
      [this](const auto& /*replies*/) {
        // In a turn of its own: the driver cannot end inside its checkpointer.
        const auto then = [this](bool /*taken*/) { after(self_, {}, [this] { move(); }); };
        driver_ ? driver_->checkpoint(then) : then(false);
      },
      [this, concerned](size_t i, const Refusal& refusal) {
        fail(with_origin(refusal.message, concerned[i]));
      });
}

bool Resizer::may_go_on() {
  const std::string missing = membership_.roster().missing(0, wanted_);
  if (wanted_ == membership_.roster().shard_count()) {
    pb::Resized same;
    same.set_before(wanted_);
    deliver (*std::exchange(promise_, std::nullopt))(same);
  } else if (!node_.ledger) {
    fail(
        "partitions move through checkpoints, and this master keeps none\n  start it with --state");
  } else if (node_.settings.one_job) {
    fail(
        "launch keeps the shards that it started\n  stop it, and run it again with the same "
        "--state and other --shards");
  } else if (!node_.ledger->keys(kTablePrefix).empty()) {
    fail("the cluster holds key-value tables, which cannot move");
  } else if (wanted_ == 0 || (driver_ && wanted_ > driver_->run().job().partitions())) {
    fail(fmt::format("the job has {0} partitions, so it takes from 1 to {0} shards",
                     driver_ ? driver_->run().job().partitions() : pb::Job().partitions()));
  } else if (!missing.empty()) {
    fail(fmt::format("the cluster lacks {}\n  start each with troupe node --role shard --rank I",
                     missing));
  }
  return promise_.has_value();
}

void Resizer::move() {
  mark_ = nullptr;
  if (!may_go_on()) return;
  pb::Resized resized;
  resized.set_before(membership_.roster().shard_count());
  const Time paused = node_.host.clock.now();
  membership_.set_shard_count(wanted_);
  moving_ = true;
  if (driver_) driver_->end_epoch();
  moving_ = false;
  const auto answer = [this, resized, paused]() mutable {
    resized.set_pause_seconds(Seconds(node_.host.clock.now() - paused).count());
    spdlog::info("the cluster has gone from {} to {} shards, in {:.2f} s", resized.before(),
                 wanted_, resized.pause_seconds());
    deliver (*std::exchange(promise_, std::nullopt))(resized);
  };
  commit(
      self_, node_, {},
      [this, answer] {
        driver_ ? driver_->when_tables_are_ready(answer) : std::function(answer)();
      },
      [this](const std::string& why) { fail(why); });
}

void Resizer::fail(const std::string& why) {
  mark_ = nullptr;
  refuse (*std::exchange(promise_, std::nullopt))(why);
}

}  // namespace troupe
