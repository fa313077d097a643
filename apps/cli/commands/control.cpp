// This file has the commands that control a running cluster: status, cancel, resize and stop.

#include "apps/cli/flags/cluster_flags.hpp"
#include "apps/cli/status/views.hpp"
#include "runtime/clients/master_caller.hpp"
#include "runtime/net/node_info.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe::cli {
namespace {

constexpr uint32_t kWaitSeconds = 5;

MasterCaller caller_of(const Arguments& arguments, Transport& transport) {
  const Seconds wait_limit(arguments.count("--wait", kWaitSeconds, 1, UINT32_MAX));
  return {transport, address_of(arguments, "--master").value(), wait_limit};
}

template <class Reply>
Reply ask_master(const Arguments& arguments, const WireMessage& request) {
  TcpTransport transport(security_of(arguments));
  return caller_of(arguments, transport).ask<Reply>(request);
}

void status(const Arguments& arguments, const Host& /*host*/) {
  const auto status = ask_master<pb::ClusterStatus>(arguments, request_for_health());
  arguments.has("--json") ? print_json(status_as_json(status)) : print(status_as_text(status));
}

void cancel(const Arguments& arguments, const Host& /*host*/) {
  pb::Cancel request;
  if (arguments.has("--job")) request.set_job_number(arguments.number("--job", 0));
  const bool had_job = ask_master<pb::Cancelled>(arguments, request).had_job();
  arguments.has("--json")
      ? print_json({{"cancelled", had_job}})
      : print(had_job ? "the job is cancelled\n" : "no such job is running or waiting\n");
}

void resize(const Arguments& arguments, const Host& /*host*/) {
  constexpr std::chrono::hours kTimeToMove{2};
  pb::Resize request;
  request.set_shards(arguments.count("--shards", 0, 1, 4096));
  TcpTransport transport(security_of(arguments));
  MasterCaller master = caller_of(arguments, transport);
  master.ask<pb::ClusterStatus>(pb::StatusRequest());
  auto answer = master.link()->ask<pb::Resized>(request);
  if (answer.wait_for(kTimeToMove) != std::future_status::ready) {
    throw Error("the partitions are still moving\n  see troupe status");
  }
  const pb::Resized resized = answer.get();
  arguments.has("--json")
      ? print_json({{"shards_before", resized.before()},
                    {"shards", request.shards()},
                    {"pause_seconds", resized.pause_seconds()}})
      : print(fmt::format("from {} to {} shards, with a pause of {:.2f} s\n", resized.before(),
                          request.shards(), resized.pause_seconds()));
}

void stop(const Arguments& arguments, const Host& /*host*/) {
  ask_master<pb::Ready>(arguments, pb::Stop());
  arguments.has("--json") ? print_json({{"stopped", true}}) : print("the cluster is stopping\n");
}

Command control(const std::string& name, std::string summary, decltype(Command::run) run) {
  return {name, std::move(summary), fmt::format("troupe {} --master 127.0.0.1:7000", name),
          with_security_flags({master_flag("The address of the cluster's master", true),
                               wait_flag(kWaitSeconds), json_flag()}),
          run};
}

}  // namespace

Command status_command() { return control("status", "Show a cluster's job and nodes", status); }
Command cancel_command() {
  Command command = control("cancel", "Cancel a job on a cluster", cancel);
  command.flags.push_back(
      {"--job", "N", "The number of the job to cancel (default: the current job)"});
  return command;
}
Command resize_command() {
  Command command = control("resize", "Spread a cluster's model over more or fewer shards", resize);
  command.flags.push_back({"--shards", "N",
                           "Use the shards of ranks 0 to N-1, which must have been started", "",
                           true});
  command.example += " --shards 4";
  return command;
}
Command stop_command() { return control("stop", "Stop every node of a cluster", stop); }

}  // namespace troupe::cli
