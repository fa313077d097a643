#include "actors/startup/running_node.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <caf/scoped_actor.hpp>
#include <thread>

#include "actors/startup/ask_blocking.hpp"
#include "actors/startup/fit_threads.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/net/back_off.hpp"

namespace troupe {
namespace {

constexpr uint32_t kCoresForNetworkThread = 4;
constexpr uint32_t kMaxNetworkThreads = 8;

/// Returns this machine's address on the route to `master`. Until the master's name and a route to
/// it are known, it waits and calls `check`.
std::string await_own_host(TcpTransport& transport, const Address& master,
                           const std::function<void()>& check) {
  for (BackOff back_off;; std::this_thread::sleep_for(back_off.next())) {
    if (auto host = transport.own_host_toward(master)) return *host;
    if (back_off.is_time_to_say()) {
      spdlog::info("waiting for the master at {}: its name or a route to it is not known",
                   master.text());
    }
    check();
  }
}

/// Binds the transport, and returns the address that it listens on. It also stores in `options` the
/// address that the node advertises to others.
Address take_address(TcpTransport& transport, NodeOptions& options,
                     const std::function<void()>& check) {
  const std::optional<Address>& master = options.settings.master;
  const auto own_host = [&] {
    return master ? await_own_host(transport, *master, check) : "127.0.0.1";
  };
  Address bound = transport.bind(options.listen ? *options.listen : Address{own_host(), 0});
  Address told = options.advertise.value_or(bound);
  if (told.port == 0) told.port = bound.port;
  if (told.is_wildcard()) {
    if (const std::string host = own_host(); !is_loopback(host)) told.host = host;
  }
  options.settings.info.set_address(told.text());
  return bound;
}

}  // namespace

void NodeOptions::serve_as(const IpConfig& config, uint32_t rank) {
  if (rank >= config.servers.size()) {
    throw UsageError("there is no server {}: the file lists {}, and ranks count from 0", rank,
                     config.servers.size());
  }
  const auto& [machine, address] = config.servers[rank];
  if (rank == 0) settings.info.add_roles(pb::MASTER);
  if (rank > 0) settings.master = config.servers[0].address;
  settings.info.add_roles(pb::SHARD);
  settings.info.set_rank(rank);
  settings.info.set_machine(machine);
  settings.shards = static_cast<uint32_t>(config.servers.size());
  if (!listen) listen = address;
  if (!advertise) advertise = address;
}

/// The destructor ends the actors first, then the transport, and the actor system last. The actors
/// use the transport, and the transport's callbacks use the actor system.
struct RunningNode::Parts {
  Parts() = default;
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() {
    roles.reset();
    if (system) system->await_all_actors_done();
    transport.reset();
  }

  std::promise<std::optional<std::string>> exit;
  std::once_flag exiting;
  std::shared_future<std::optional<std::string>> exited = exit.get_future();
  Address address;
  std::string advertised;
  caf::actor_system_config config;
  std::optional<caf::actor_system> system;
  std::optional<TcpTransport> transport;
  std::optional<Roles> roles;
};

RunningNode::RunningNode(const Host& host, NodeOptions options, const std::function<void()>& check)
    : parts_(std::make_unique<Parts>()) {
  Parts& parts = *parts_;
  TcpTransport& transport = parts.transport.emplace(options.security, options.peer_timeout);
  parts.address = take_address(transport, options, check);

  NodeSettings& settings = options.settings;
  parts.advertised = settings.info.address();
  if (!settings.state.empty()) settings.state = absolute_path(settings.state);
  settings.security = options.security;
  settings.has_vitals = true;
  settings.cores = usable_cores();
  settings.info.set_id(fresh_id());
  settings.info.set_host_name(host_name());
  settings.info.set_pid(static_cast<uint32_t>(::getpid()));
  settings.on_exit = [&parts](const std::optional<std::string>& failure) {
    std::call_once(parts.exiting, [&] { parts.exit.set_value(failure); });
  };
  const bool works = has_role(settings.info, pb::FEEDER) || has_role(settings.info, pb::TRAINER);
  const uint32_t wanted = !works ? 1 : settings.threads > 0 ? settings.threads : settings.cores;
  if (const uint32_t fitting = fit_threads(wanted); fitting < wanted) settings.threads = fitting;
  // Few scheduler threads are needed, because roles only pass messages and their workers have their
  // own threads.
  use_sleeping_scheduler(parts.config,
                         fit_scheduler_threads(1 + std::max(settings.threads, settings.cores) / 8));
  transport.use_threads(std::min(settings.cores / kCoresForNetworkThread, kMaxNetworkThreads));
  parts.roles.emplace(parts.system.emplace(parts.config), host, Threads::kOwn, settings,
                      &transport);
}

RunningNode::~RunningNode() = default;

const Address& RunningNode::address() const { return parts_->address; }

const std::string& RunningNode::advertised() const { return parts_->advertised; }

bool RunningNode::checkpoint(std::chrono::seconds time) {
  const caf::scoped_actor self(*parts_->system);
  bool taken = false;
  self->request(caf::actor_cast<Master>(parts_->roles->board().reach_master()), time,
                pb::CheckpointNow())
      .receive([&](const pb::Checkpointed& answer) { taken = answer.taken(); },
               [](const caf::error&) {});
  return taken;
}

pb::ClusterStatus RunningNode::health() const { return health_of(*parts_->system, *parts_->roles); }

void RunningNode::require_alive() const {
  ask_and_wait<pb::Doing>(*parts_->system, parts_->roles->board().installed<Member>(),
                          pb::Describe());
}

bool RunningNode::wait_for(std::chrono::milliseconds time) {
  if (parts_->exited.wait_for(time) != std::future_status::ready) return false;
  if (const auto& failure = parts_->exited.get()) throw Error("{}", *failure);
  return true;
}

}  // namespace troupe
