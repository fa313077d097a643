#pragma once

#include <chrono>

#include "runtime/host/clock.hpp"
#include "runtime/net/link.hpp"

namespace troupe {

/// Asks a cluster's master from outside. Calls block. Not thread-safe.
class MasterCaller {
 public:
  using Watch = std::function<void(const pb::ClusterStatus&)>;

  /// A call tries for `wait_limit` to reach the master, and waits that long for an answer. Ten
  /// times a second it calls `check`, which may throw.
  MasterCaller(Transport& transport, Address master, Seconds wait_limit,
               std::function<void()> check = {});

  /// It may be sent again if the connection breaks.
  template <class Reply>
  Reply ask(const WireMessage& request) {
    Reply reply;
    until_reached([&] { reply = await(link_->ask<Reply>(request)); });
    return reply;
  }

  /// Runs a job, or follows it if it is there already, however long it takes. Repeats the master's
  /// log. A failure is thrown.
  pb::Summary run(const pb::Plan& plan, const Watch& watch);

  /// Of the job that `run` follows, once the master has said.
  std::optional<uint64_t> job_number() const { return job_number_; }
  /// The connection of the last call.
  const std::shared_ptr<Link>& link() const { return link_; }

 private:
  static constexpr std::chrono::milliseconds kPoll{100};

  template <class Reply>
  Reply await(std::future<Reply> reply) {
    for (Seconds waited{0}; reply.wait_for(kPoll) != std::future_status::ready; waited += kPoll) {
      check_();
      if (waited > wait_limit_) throw LinkError({"it gives no answer", true});
    }
    return reply.get();
  }
  void until_reached(const std::function<void()>& attempt);
  pb::Summary follow(const pb::Submit& submit, pb::StatusRequest request, const Watch& watch);

  Transport& transport_;
  Address master_;
  Seconds wait_limit_;
  std::function<void()> check_;
  std::shared_ptr<Link> link_;
  std::optional<uint64_t> job_number_;
};

}  // namespace troupe
