#pragma once

// This folder holds the clients through which a program uses a cluster: to run jobs, pull and push
// key-value rows, share a dataset, cache bytes, score with a live model, or call a custom role.
//
// The clients need no actor system. Their calls block unless they return a future, and failures are
// thrown as Errors. A wait for an answer has a time limit, but following a job does not.

#include <chrono>

#include "runtime/host/clock.hpp"
#include "runtime/net/link.hpp"

namespace troupe {

/// Sends requests to a cluster's master from a program that is not a node. Calls block. Not
/// thread-safe.
class MasterCaller {
 public:
  using Watch = std::function<void(const pb::ClusterStatus&)>;

  /// A call keeps trying to reach the master for `wait_limit`, and waits as long for an answer.
  /// While it waits, it calls `check` ten times a second. `check` may throw to end the call.
  MasterCaller(Transport& transport, Address master, Seconds wait_limit,
               std::function<void()> check = {});

  /// Sends a request and returns its reply. The request may be sent again if the connection breaks.
  template <class Reply>
  Reply ask(const WireMessage& request) {
    Reply reply;
    until_reached([&] { reply = await(link_->ask<Reply>(request)); });
    return reply;
  }

  /// Submits a job, or follows it if the master already has it, and waits however long it takes.
  /// Meanwhile it copies the master's log to this process's log, and passes each status to `watch`.
  /// Throws if the job fails.
  pb::Summary run(const pb::Plan& plan, const Watch& watch);

  /// Returns the number of the job that `run` is following, once the master has reported it.
  std::optional<uint64_t> job_number() const { return job_number_; }
  /// Returns the link that the last call used.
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
