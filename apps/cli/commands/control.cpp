// status, cancel and stop.

#include "actors/clients/master_caller.hpp"
#include "apps/cli/cluster_flags.hpp"
#include "apps/cli/json.hpp"
#include "apps/cli/words.hpp"
#include "runtime/cluster/roster.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe::cli {
namespace {

constexpr uint32_t kWaitSeconds = 5;

template <class Reply>
Reply ask_master(const Arguments& arguments, const WireMessage& request) {
  TcpTransport transport(security_of(arguments));
  const Seconds patience(arguments.count("--wait", kWaitSeconds, 1, UINT32_MAX));
  return MasterCaller(transport, address_of(arguments, "--master").value(), patience)
      .ask<Reply>(request);
}

Json status_as_json(const pb::ClusterStatus& status) {
  const pb::Status& job = status.job();
  Json json{{"state", status.state()},
            {"doing", job.doing()},
            {"records_trained", job.records_trained()},
            {"queued_jobs", status.queued_jobs()}};
  if (status.has_job_number()) json["job"] = status.job_number();
  if (status.state() == "running") {
    json["pass"] = job.stage().pass();
    json["passes"] = job.passes();
    json["records_per_second"] = std::llround(job.records_per_second());
  }
  json["nodes"] = Json::array();
  for (const auto& node : status.nodes()) {
    const pb::NodeInfo& info = node.info();
    Json entry{{"roles", role_names(info)},
               {"pid", info.pid()},
               {"host", info.host_name()},
               {"address", info.address()},
               {"state", node.state()}};
    if (has_role(info, pb::SHARD)) entry["rank"] = info.rank();
    json["nodes"].push_back(entry);
  }
  return json;
}

std::string status_as_text(const pb::ClusterStatus& status) {
  std::string text = fmt::format("{}: {}\n{} records trained", status.state(), status.job().doing(),
                                 with_commas(status.job().records_trained()));
  if (status.queued_jobs() > 0)
    text += fmt::format("; more jobs waiting: {}", status.queued_jobs());
  for (const auto& node : status.nodes()) {
    text += fmt::format("\n  {:<9}{}", node.state(), node_name(node.info()));
  }
  return text + '\n';
}

void status(const Arguments& arguments, const Host& /*host*/) {
  pb::StatusRequest request;
  request.set_with_nodes(true);
  auto status = ask_master<pb::ClusterStatus>(arguments, request);
  const auto place = [](const pb::ClusterStatus::Node* node) {
    const pb::NodeInfo& info = node->info();
    return std::tuple(!has_role(info, pb::MASTER), !has_role(info, pb::SHARD), info.rank(),
                      info.host_name(), info.pid());
  };
  std::sort(status.mutable_nodes()->pointer_begin(), status.mutable_nodes()->pointer_end(),
            [&](const auto* a, const auto* b) { return place(a) < place(b); });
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

void stop(const Arguments& arguments, const Host& /*host*/) {
  ask_master<pb::Ready>(arguments, pb::Stop());
  arguments.has("--json") ? print_json({{"stopped", true}}) : print("the cluster is stopping\n");
}

Command control(const std::string& name, std::string summary, decltype(Command::run) run) {
  return {name, std::move(summary), fmt::format("troupe {} --master 127.0.0.1:7000", name),
          with_security_flags(
              {master_flag("The cluster's master", true), wait_flag(kWaitSeconds), json_flag()}),
          run};
}

}  // namespace

Command status_command() { return control("status", "Show a cluster's job and nodes", status); }
Command cancel_command() {
  Command command = control("cancel", "End a cluster's job", cancel);
  command.flags.push_back({"--job", "N", "The job's number (default: the running one)"});
  return command;
}
Command stop_command() { return control("stop", "Stop every node of a cluster", stop); }

}  // namespace troupe::cli
