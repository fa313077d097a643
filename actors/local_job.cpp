#include "actors/local_job.hpp"

#include <caf/after.hpp>
#include <caf/scoped_actor.hpp>

#include "actors/roles.hpp"
#include "runtime/error.hpp"

namespace troupe {

pb::Summary run_local_job(const Host& host, const pb::Plan& plan,
                          const std::function<void(const pb::Status&)>& watch) {
  // The roles only pass messages; their workers have threads of their own.
  caf::actor_system_config config;
  use_sleeping_scheduler(config, 1 + plan.job().threads() / 16);
  caf::actor_system system(config);
  const Roles roles(system, host, Threads::kOwn, lone_node(), nullptr);
  const caf::scoped_actor self(system);
  self->monitor(roles.master());
  pb::Submit submit;
  *submit.mutable_plan() = plan;
  self->send(roles.master(), std::move(submit));

  std::optional<pb::Summary> summary;
  while (!summary) {
    std::optional<pb::Status> status;
    const auto fail = [&](const caf::error& error) {
      summary.emplace().set_failure("the master died: " + to_message(system, error));
    };
    self->receive([&](pb::Summary& result) { summary = std::move(result); },
                  [&](const pb::ClusterStatus& current) { status = current.job(); },
                  [&](const caf::down_msg& down) { fail(down.reason); }, fail,
                  caf::after(std::chrono::milliseconds(100)) >>
                      [&] { self->send(roles.master(), pb::StatusRequest()); });
    if (status) watch(*status);
  }
  if (summary->has_failure()) throw Error("{}", summary->failure());
  return *summary;
}

}  // namespace troupe
