#include "runtime/clients/master_caller.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "runtime/host/machine.hpp"
#include "runtime/net/back_off.hpp"

namespace troupe {

MasterCaller::MasterCaller(Transport& transport, Address master, Seconds wait_limit,
                           std::function<void()> check)
    : transport_(transport),
      master_(std::move(master)),
      wait_limit_(wait_limit),
      check_(check ? std::move(check) : [] {}) {}

void MasterCaller::until_reached(const std::function<void()>& attempt) {
  const SteadyClock clock;
  const Time start = clock.now();
  for (BackOff back_off;; std::this_thread::sleep_for(back_off.next())) {
    check_();
    if (!link_ || link_->has_ended()) link_ = Link::dial(transport_, master_);
    try {
      return attempt();
    } catch (const LinkError& error) {
      if (error.permanent || clock.now() - start >= wait_limit_) {
        throw Error("cannot reach the master at {}: {}", master_.text(), error.what());
      }
      if (back_off.is_time_to_say()) {
        spdlog::info("waiting up to {:g} s for the master at {}: {}", wait_limit_.count(),
                     master_.text(), error.what());
      }
    }
  }
}

pb::Summary MasterCaller::run(const pb::Plan& plan, const Watch& watch) {
  pb::Submit submit;
  *submit.mutable_plan() = plan;
  submit.set_token(fresh_id());
  while (true) {
    pb::StatusRequest request;
    request.set_token(submit.token());
    request.set_first_line(ask<pb::ClusterStatus>(request).next_line());
    try {
      pb::Summary summary = follow(submit, request, watch);
      if (summary.has_failure()) throw Error("{}", summary.failure());
      return summary;
    } catch (const LinkError& error) {
      link_->connection().close();
      link_ = nullptr;
      check_();
      spdlog::warn(
          "lost the master: {}\n  when it is back, the job resumes if the master has --state, and "
          "otherwise starts again",
          error.what());
    }
  }
}

pb::Summary MasterCaller::follow(const pb::Submit& submit, pb::StatusRequest request,
                                 const Watch& watch) {
  const auto poll = [&] {
    pb::ClusterStatus status = await(link_->ask<pb::ClusterStatus>(request));
    request.set_first_line(status.next_line());
    if (status.has_job_number()) job_number_ = status.job_number();
    for (const pb::LogLine& line : status.log()) {
      spdlog::log(line.warning() ? spdlog::level::warn : spdlog::level::info, line.text());
    }
    return status;
  };
  auto summary = link_->ask<pb::Summary>(submit);
  try {
    while (summary.wait_for(kPoll) != std::future_status::ready) {
      watch(poll());
      check_();
    }
    poll();
  } catch (const LinkError&) {
    // A master that is stopping sends the result before it disconnects, so check for the result.
    if (summary.wait_for(kPoll) != std::future_status::ready) throw;
  }
  return summary.get();
}

}  // namespace troupe
