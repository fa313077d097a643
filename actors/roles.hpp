#pragma once

#include <memory>

#include "actors/protocols.hpp"
#include "actors/worker.hpp"
#include "runtime/host/host.hpp"
#include "runtime/params/parameters.hpp"

namespace troupe {

/// What the roles of one process share.
struct Node {
  caf::actor_system& system;
  Host host;
  Threads threads;
  /// The shard sets it as it prepares, and the master prepares the trainer after that.
  std::shared_ptr<Parameters> parameters;
};

Master spawn_master(const std::shared_ptr<Node>& node);
Shard spawn_shard(const std::shared_ptr<Node>& node, const Master& master);
Feeder spawn_feeder(const std::shared_ptr<Node>& node, const Master& master);
Trainer spawn_trainer(const std::shared_ptr<Node>& node, const Master& master,
                      const Feeder& feeder);

/// All four roles in one process. Destroying it stops them, with any pipe commands.
class LocalRoles {
 public:
  LocalRoles(caf::actor_system& system, const Host& host, Threads threads);
  LocalRoles(const LocalRoles&) = delete;
  LocalRoles& operator=(const LocalRoles&) = delete;
  ~LocalRoles();

  const Master& master() const { return master_; }

 private:
  explicit LocalRoles(const std::shared_ptr<Node>& node);

  Master master_;
  Shard shard_;
  Feeder feeder_;
  Trainer trainer_;
};

template <class Self>
void join(Self* self, const Master& master, pb::Join::Role role) {
  pb::Join message;
  message.set_role(role);
  tell(self, master, std::move(message));
}

/// A `fail` for `ask` and `offload` that fails the job, unless it has left `stage` by then.
template <class Self>
auto fail_job(Self* self, Master master, std::optional<uint32_t> stage = std::nullopt) {
  return [self, master = std::move(master), stage](std::string message) {
    pb::Failure failure;
    failure.set_message(std::move(message));
    if (stage) failure.set_stage(*stage);
    tell(self, master, std::move(failure));
  };
}

/// A `fail` that passes the message on to whoever asked.
template <class Reply>
auto refuse(Promise<Reply> promise) {
  return [promise](std::string message) mutable { promise.deliver(to_error(std::move(message))); };
}

inline pb::Status doing(std::string what) {
  pb::Status status;
  status.set_doing(std::move(what));
  return status;
}

}  // namespace troupe
