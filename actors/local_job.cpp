#include "actors/local_job.hpp"

#include <caf/after.hpp>
#include <caf/scoped_actor.hpp>

#include "actors/roles.hpp"
#include "runtime/error.hpp"
#include "runtime/host/machine.hpp"

namespace troupe {

pb::Summary run_local_job(const Host& host, const pb::Plan& plan, const std::string& state,
                          std::shared_ptr<Cache> cache,
                          const std::function<bool(const pb::Status&)>& watch) {
  // The roles only pass messages; their workers have threads of their own.
  caf::actor_system_config config;
  use_sleeping_scheduler(config, 1 + plan.job().threads() / 16);
  caf::actor_system system(config);
  NodeSettings settings = lone_node();
  settings.state = state;
  if (cache) settings.keep_cache(std::move(cache));
  settings.info.set_id(fresh_id());
  const Roles roles(system, host, Threads::kOwn, settings, nullptr);
  const auto master = roles.board().installed<Master>();
  const caf::scoped_actor self(system);
  self->monitor(master);
  pb::Submit submit;
  *submit.mutable_plan() = plan;
  submit.set_token(settings.info.id());
  self->send(master, std::move(submit));

  std::optional<pb::Summary> summary;
  for (bool stopping = false; !summary;) {
    std::optional<pb::Status> status;
    const auto fail = [&](const caf::error& error) {
      summary.emplace().set_failure("the master died: " + to_message(system, error));
    };
    self->receive([&](pb::Summary& result) { summary = std::move(result); },
                  [&](const pb::ClusterStatus& current) { status = current.job(); },
                  [](const pb::Ready&) {}, [&](const caf::down_msg& down) { fail(down.reason); },
                  fail,
                  caf::after(std::chrono::milliseconds(100)) >>
                      [&] { self->send(master, pb::StatusRequest()); });
    if (status && !watch(*status) && !std::exchange(stopping, true)) self->send(master, pb::Stop());
  }
  if (summary->has_failure()) throw Error("{}", summary->failure());
  return *summary;
}

}  // namespace troupe
