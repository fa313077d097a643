#include "actors/local_job.hpp"

#include <caf/after.hpp>
#include <caf/scoped_actor.hpp>

#include "actors/roles.hpp"
#include "runtime/error.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {

pb::Summary run_local_job(const Host& host, const pb::Plan& plan,
                          const std::function<void(const pb::Status&)>& watch) {
  const std::string& output = plan.job().output();
  const auto claim = output.empty() ? nullptr : claim_folder(host.disk, output);

  // The roles only pass messages; their workers have threads of their own.
  caf::actor_system_config config;
  use_sleeping_scheduler(config, 1 + plan.job().threads() / 16);
  caf::actor_system system(config);
  const LocalRoles roles(system, host, Threads::kOwn);
  const caf::scoped_actor self(system);
  self->monitor(roles.master());
  self->send(roles.master(), plan);

  std::optional<pb::Summary> summary;
  while (!summary) {
    std::optional<pb::Status> status;
    const auto fail = [&](const caf::error& error) {
      summary.emplace().set_failure("the master died: " + to_message(system, error));
    };
    self->receive([&](pb::Summary& result) { summary = std::move(result); },
                  [&](pb::Status& current) { status = std::move(current); },
                  [&](const caf::down_msg& down) { fail(down.reason); }, fail,
                  caf::after(std::chrono::milliseconds(100)) >>
                      [&] { self->send(roles.master(), pb::StatusRequest()); });
    if (status) watch(*status);
  }
  if (summary->has_failure()) throw Error("{}", summary->failure());
  return *summary;
}

}  // namespace troupe
