#include "actors/startup/lone_node.hpp"

#include <unistd.h>

#include <caf/after.hpp>
#include <caf/scoped_actor.hpp>

#include "actors/startup/ask_blocking.hpp"
#include "actors/startup/fit_threads.hpp"
#include "runtime/base/error.hpp"
#include "runtime/host/machine.hpp"

namespace troupe {

struct LoneNode::Parts {
  caf::actor_system_config config;
  std::optional<caf::actor_system> system;
  std::optional<Roles> roles;
  Master master;
};

LoneNode::LoneNode(const Host& host, uint32_t threads, const std::string& state,
                   std::shared_ptr<Cache> cache, std::shared_ptr<LogTail> log)
    : parts_(std::make_unique<Parts>()) {
  NodeSettings settings = lone_node();
  if (const uint32_t fitting = fit_threads(threads); fitting < threads)
    settings.threads = threads = fitting;
  // Few scheduler threads are needed, because roles only pass messages and their workers have their
  // own threads.
  use_sleeping_scheduler(parts_->config, 1 + threads / 16);
  settings.state = state;
  settings.log = std::move(log);
  if (cache) settings.keep_cache(std::move(cache));
  settings.has_vitals = true;
  settings.info.set_id(fresh_id());
  settings.info.set_host_name(host_name());
  settings.info.set_pid(static_cast<uint32_t>(::getpid()));
  parts_->roles.emplace(parts_->system.emplace(parts_->config), host, Threads::kOwn, settings,
                        nullptr);
  parts_->master = parts_->roles->board().installed<Master>();
}

LoneNode::~LoneNode() = default;

void LoneNode::cancel() {
  ask_and_wait<pb::Cancelled>(*parts_->system, parts_->master, pb::Cancel());
}

std::optional<pb::Job> LoneNode::live_job() {
  const caf::scoped_actor self(*parts_->system);
  std::optional<pb::Job> job;
  self->request(parts_->master, caf::infinite, pb::LiveRequest())
      .receive([&](const pb::Live& live) { job = live.job(); }, [](const caf::error&) {});
  return job;
}

std::optional<pb::Job> LoneNode::last_job() {
  const caf::scoped_actor self(*parts_->system);
  std::optional<pb::Job> job;
  self->request(parts_->master, caf::infinite, pb::LastJobRequest())
      .receive([&](const pb::LastJob& last) { job = last.job(); }, [](const caf::error&) {});
  return job;
}

pb::ClusterStatus LoneNode::health() const { return health_of(*parts_->system, *parts_->roles); }

pb::Summary LoneNode::run(const pb::Plan& plan, const Watch& watch) {
  caf::actor_system& system = *parts_->system;
  const Master& master = parts_->master;
  const caf::scoped_actor self(system);
  self->monitor(master);
  pb::Submit submit;
  *submit.mutable_plan() = plan;
  submit.set_token(fresh_id());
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
