// This example tests two roles of your own in the simulator. An office hands out ticket numbers,
// and customers find the office and ask for them. Whatever crashes, freezes or loses power, no
// number may be handed out twice.

#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN

#include <set>

#include "examples.pb.h"
#include "troupe/role.hpp"
#include "troupe/simulated.hpp"

namespace {

using Office = caf::typed_actor<troupe::Call<examples::TicketRequest, examples::Ticket>>;
using Customer = caf::typed_actor<troupe::Reminders>;

/// The ticket numbers that the customers of one simulation have been given.
std::multiset<uint64_t> tickets;

/// Issues the next ticket. Each ticket is a file, so the next number is the first that has no file.
/// Unless the office is `careful` to sync the folder, a power cut can lose a ticket.
examples::Ticket issue(troupe::Disk& disk, bool careful) {
  examples::Ticket ticket;
  disk.make_folder("tickets");
  while (disk.info(fmt::format("tickets/{}", ticket.number())))
    ticket.set_number(ticket.number() + 1);
  disk.create(fmt::format("tickets/{}", ticket.number()))->sync();
  if (careful) disk.sync_folder("tickets");
  return ticket;
}

/// If the disk throws an error, the office actor ends and its supervisor starts another.
Office::behavior_type office(Office::pointer self, const troupe::RoleContext& node) {
  troupe::explain_exceptions(self);
  return {[node](const examples::TicketRequest&) {
    return issue(node.host().disk, node.option("careful") == "yes");
  }};
}

void buy(Customer::pointer self, const troupe::RoleContext& node) {
  const auto again = [=](const std::string& /*failure*/) {
    troupe::after(self, std::chrono::milliseconds(50), [=] { buy(self, node); });
  };
  const auto keep = [=](const examples::Ticket& ticket) {
    tickets.insert(ticket.number());
    again("");
  };
  const auto visit = [=](const std::vector<Office>& offices) {
    offices.empty() ? again("")
                    : troupe::ask(self, offices[0], examples::TicketRequest(), keep, again);
  };
  node.find<Office>(self, "office", visit, again);
}

Customer::behavior_type customer(Customer::pointer self, const troupe::RoleContext& node) {
  buy(self, node);
  return {[](const troupe::Chore& reminder) { reminder.run(); }};
}

troupe::Simulation::Scenario sale(const std::string& careful) {
  return [careful](troupe::Simulation& simulation) {
    tickets.clear();
    add_node(simulation, "master", {.roles = {"master"}, .shards = 0});
    add_node(simulation, "office",
             {.roles = {"office"}, .master = "master:7000", .options = {{"careful", careful}}});
    for (const char* name : {"left", "right"})
      add_node(simulation, name, {.roles = {"customer"}, .master = "master:7000"});
    simulation.run([] { return tickets.size() >= 100; });
    simulation.check(std::ranges::adjacent_find(tickets) == tickets.end(), "a number came twice");
  };
}

}  // namespace

TEST_CASE_FIXTURE(troupe::Simulated, "no number comes twice, unless the office forgets to sync") {
  troupe::add_role<Office>("office",
                           [](const auto& node) { return node.system().spawn(office, node); });
  troupe::add_role<Customer>("customer",
                             [](const auto& node) { return node.system().spawn(customer, node); });
  check_seeds(100, sale("yes"));

  std::optional<std::string> failure;
  for (uint64_t seed = 1; seed <= 200 && !failure; ++seed)
    failure = troupe::Simulation::of(seed, sale("no")).failure;
  CHECK(failure == "a number came twice");
}
