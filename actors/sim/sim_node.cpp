#include "actors/sim/sim_node.hpp"

#include "actors/node/node.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/data/cache/cache.hpp"
#include "runtime/net/node_info.hpp"

namespace troupe {

bool is_repeatable(std::string_view frame) {
  pb::Envelope envelope;
  envelope.ParseFromArray(frame.data() + 4, static_cast<int>(load_number<uint32_t>(frame)));
  const std::set<std::string> types{
      pb::PushPull().GetTypeName(), pb::Report().GetTypeName(),    pb::Finished().GetTypeName(),
      pb::TaskRead().GetTypeName(), pb::ClosePass().GetTypeName(), pb::KvPull().GetTypeName(),
      pb::KvPush().GetTypeName(),   pb::CacheGet().GetTypeName(),  pb::CacheSet().GetTypeName()};
  return envelope.kind() >= pb::Envelope::REPLY || types.contains(envelope.type()) ||
         !envelope.type().starts_with("troupe.pb.");
}

Process start_node(const Machine& machine, NodeSettings settings,
                   std::function<Worker()> training_workers) {
  settings.info.set_id(machine.id);
  settings.info.set_address(machine.address.text());
  settings.info.set_host_name(machine.address.host);
  if (has_role(settings.info, pb::CACHE)) {
    const uint64_t capacity = machine.id % 3 == 0 ? 8000 : 1 << 20;
    const std::string& host = machine.address.host;
    settings.keep_cache(
        std::make_shared<Cache>(machine.host.disk, "cache-" + host, capacity, machine.id, host));
  }
  settings.allows_pipe = [](const std::string&) { return true; };
  settings.on_exit = [exit = machine.exit](const auto& why) {
    exit(why.value_or("it was stopped"));
  };
  const auto roles =
      std::make_shared<Roles>(machine.system, machine.host, Threads::kScheduler, settings,
                              &machine.transport, std::move(training_workers));
  return {roles, [&own = *roles] { return own.actors(); }};
}

void add_node(Simulation& simulation, std::string name, const NodeConfig& config) {
  simulation.repeat_only(is_repeatable);
  simulation.add({std::move(name), [settings = settings_of(config)](const Machine& machine) {
                    return start_node(machine, settings);
                  }});
}

}  // namespace troupe
