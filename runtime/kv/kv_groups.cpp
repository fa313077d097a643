#include "runtime/kv/kv_groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace troupe {
namespace {

Time deadline_after(Time now, double seconds) {
  constexpr double kTenYears = 3e8;
  const Seconds wait_limit(seconds < kTenYears ? std::max(seconds, 0.0) : kTenYears);
  return now + std::chrono::duration_cast<Time::duration>(wait_limit);
}

}  // namespace

void KvGroups::join(Client client, const pb::KvJoin& request, Time now) {
  if (groups_.contains(client) || request.clients() < 1 || request.clients() > kMaxClients) {
    answers_.push_back(
        {client,
         {},
         fmt::format("a client can join only once, and a group must have from 1 to {} clients",
                     kMaxClients)});
    return;
  }
  auto& group = forming_[request.clients()];
  if (!group) group = std::make_shared<Group>();
  groups_[client] = group;
  group->seats.push_back({client, request, {}, deadline_after(now, request.seconds())});
  if (!group->is_whole()) return;
  give_ids(*group);
  answer_all(*group, std::nullopt);
  forming_.erase(request.clients());
}

/// Chooses each client's machine, and numbers the clients so that those of one machine are
/// consecutive. If several machines share a host, that host's clients are spread evenly among them.
void KvGroups::give_ids(Group& group) {
  std::map<uint32_t, uint32_t> load;
  for (const bool has_choice : {false, true}) {
    for (Seat& seat : group.seats) {
      const auto& machines = seat.request.machines();
      if (machines.empty() || (machines.size() > 1) != has_choice) continue;
      seat.place.set_machine(
          *std::min_element(machines.begin(), machines.end(),
                            [&](uint32_t a, uint32_t b) { return load[a] < load[b]; }));
      ++load[seat.place.machine()];
    }
  }
  const auto machine_of = [](const Seat& seat) {
    return seat.place.has_machine() ? seat.place.machine() : UINT32_MAX;
  };
  std::stable_sort(group.seats.begin(), group.seats.end(),
                   [&](const Seat& a, const Seat& b) { return machine_of(a) < machine_of(b); });
  for (uint32_t id = 0; Seat & seat : group.seats) seat.place.set_id(id++);
}

void KvGroups::wait(Client client, Seconds wait_limit, Time now) {
  const auto found = groups_.find(client);
  if (found == groups_.end() || !found->second->is_whole()) {
    answers_.push_back({client, {}, "this client has not joined"});
    return;
  }
  Group& group = *found->second;
  auto& deadline = std::ranges::find(group.seats, client, &Seat::client)->deadline;
  if (!std::exchange(deadline, deadline_after(now, wait_limit.count()))) ++group.waiting;
  if (group.broken || group.waiting == group.seats.size()) answer_all(group, group.broken);
}

void KvGroups::leave(Client client, const std::string& reason) {
  const auto entry = groups_.extract(client);
  if (!entry) return;
  Group& group = *entry.mapped();
  const auto seat = std::ranges::find(group.seats, client, &Seat::client);
  if (!group.is_whole()) {
    const uint32_t clients = seat->request.clients();
    group.seats.erase(seat);
    if (group.seats.empty()) forming_.erase(clients);
    return;
  }
  seat->deadline.reset();
  if (!group.broken) {
    group.broken = fmt::format("the barrier failed: client {} ({}) is gone: {}", seat->place.id(),
                               seat->request.name(), reason);
  }
  answer_all(group, group.broken);
}

void KvGroups::expire(Time now) {
  std::set<std::shared_ptr<Group>> seen;
  std::vector<Client> too_late;
  for (const auto& [client, group] : groups_) {
    if (!seen.insert(group).second) continue;
    for (const Seat& seat : group->seats) {
      if (!seat.deadline || *seat.deadline > now) continue;
      if (group->is_whole()) {
        // The group's later barriers must fail too. Otherwise the late client's barrier would be
        // paired with the next barrier of the others.
        group->broken = "the barrier failed: it timed out waiting for " + who_is_late(*group);
        answer_all(*group, group->broken);
        break;
      }
      too_late.push_back(seat.client);
      answers_.push_back({seat.client,
                          {},
                          fmt::format("only {} of {} clients have connected", group->seats.size(),
                                      seat.request.clients())});
    }
  }
  for (const Client client : too_late) leave(client, "");
}

std::string KvGroups::who_is_late(const Group& group) {
  constexpr size_t kMaxNamed = 8;
  std::vector<std::string> names;
  for (const Seat& seat : group.seats) {
    if (seat.deadline || names.size() == kMaxNamed) continue;
    names.push_back(fmt::format("client {} ({})", seat.place.id(), seat.request.name()));
  }
  return fmt::to_string(fmt::join(names, ", "));
}

void KvGroups::answer_all(Group& group, const std::optional<std::string>& refusal) {
  for (Seat& seat : group.seats) {
    if (std::exchange(seat.deadline, std::nullopt))
      answers_.push_back({seat.client, seat.place, refusal});
  }
  group.waiting = 0;
}

}  // namespace troupe
