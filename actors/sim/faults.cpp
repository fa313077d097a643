#include "actors/sim/faults.hpp"

#include <fmt/core.h>

namespace troupe {
namespace {

/// A fault that strikes one process. It returns what it did, or an empty string if it did nothing.
using Aimed = std::string (*)(SimProcesses&, SimProcess&);

/// Draws the length of an outage, which is shorter than the peer timeout half of the time.
Seconds outage(World& world) {
  const double peer_timeout = Seconds(SimNetwork::kPeerTimeout).count();
  return world.chance(0.5) ? world.some_time(1e-3, peer_timeout)
                           : world.some_time(peer_timeout, 5 * peer_timeout);
}

std::string crash(SimProcess& victim, bool powerless) {
  victim.life->alive = false;
  victim.life->powerless = powerless;
  return victim.life->host;
}

std::string freeze(SimProcesses& all, SimProcess& victim) {
  if (std::exchange(victim.life->frozen, true)) return "";
  const Seconds time = outage(all.world);
  all.world.after(time, [life = victim.life] { life->frozen = false; });
  return fmt::format("{}, for {:.3f} s", victim.life->host, time.count());
}

/// Freezes the victim for longer than the peer timeout, and starts its program again meanwhile. The
/// victim wakes up to find another process in its place.
std::string replace(SimProcesses& all, SimProcess& victim) {
  if (!victim.program.movable || victim.life->frozen) return "";
  const Seconds time = SimNetwork::kPeerTimeout + all.world.some_time(0.3, 3);
  victim.life->frozen = true;
  all.world.after(time, [life = victim.life] { life->frozen = false; });
  all.start(victim.program);
  return fmt::format("{}, which is frozen for {:.3f} s", victim.life->host, time.count());
}

std::string partition(SimProcesses& all, SimProcess& victim) {
  const auto others = all.exposed();
  const SimProcess& other = *others[all.world.random.below(static_cast<uint32_t>(others.size()))];
  const std::string from = &other == &victim ? "" : other.life->host;
  const Seconds time = outage(all.world);
  all.network.separate(victim.life->host, from, time);
  return fmt::format("{} from {}, for {:.3f} s", victim.life->host, from.empty() ? "all" : from,
                     time.count());
}

std::string lose_messages(SimProcesses& all, SimProcess& victim) {
  return all.network.cut([&](const std::string& host) { return host == victim.life->host; });
}

std::string delay_messages(SimProcesses& all, SimProcess& victim) {
  return all.network.delay([&](const std::string& host) { return host == victim.life->host; },
                           all.world.some_time(1e-3, 1.5));
}

std::string stall(SimProcesses& all, SimProcess& victim) {
  return victim.stall_an_actor(all.world.some_time(1e-3, 1)) ? victim.life->host : "";
}

std::string kill_actor(SimProcesses& /*all*/, SimProcess& victim) {
  return victim.kill_an_actor() ? victim.life->host : "";
}

template <SimDisk::Mishap kMishap>
std::string spoil_write(SimProcesses& /*all*/, SimProcess& victim) {
  victim.disk.spoil_write(kMishap);
  return victim.life->host + ", soon";
}

std::string spoil_read(SimProcesses& /*all*/, SimProcess& victim) {
  victim.disk.spoil_read();
  return victim.life->host + ", soon";
}

}  // namespace

std::string crash_everything(SimProcesses& processes, bool powerless) {
  const auto victims = processes.exposed();
  for (SimProcess* victim : victims) crash(*victim, powerless);
  return victims.empty() ? "" : powerless ? "by a power cut" : "by kill -9";
}

Faults usual_faults(SimProcesses& processes, const SimNetwork::Frames& repeatable) {
  const std::initializer_list<std::pair<const char*, Aimed>> aimed{
      {"crash", [](SimProcesses&, SimProcess& victim) { return crash(victim, false); }},
      {"power cut", [](SimProcesses&, SimProcess& victim) { return crash(victim, true); }},
      {"freeze", freeze},
      {"replacement", replace},
      {"partition", partition},
      {"lost messages", lose_messages},
      {"late messages", delay_messages},
      {"slow actor", stall},
      {"actor crash", kill_actor},
      {"failed write", spoil_write<SimDisk::Mishap::kFailure>},
      {"torn write", spoil_write<SimDisk::Mishap::kKill>},
      {"power cut in a write", spoil_write<SimDisk::Mishap::kPowerCut>},
      {"failed read", spoil_read}};
  Faults faults;
  World& world = processes.world;
  for (const auto& [name, fault] : aimed) {
    faults[name] = [&, inject = fault] {
      const auto victims = processes.exposed();
      if (victims.empty()) return std::string();
      return inject(processes, *victims[world.random.below(static_cast<uint32_t>(victims.size()))]);
    };
  }
  faults["crash of all"] = [&] { return crash_everything(processes, world.chance(0.5)); };
  faults["repeated message"] = [&] {
    return processes.network.repeat(repeatable, world.some_time(1e-4, 1));
  };
  faults["stale messages"] = [&] { return processes.network.replay(repeatable); };
  return faults;
}

}  // namespace troupe
