#include "actors/supervision/supervisor.hpp"

#include <absl/strings/str_join.h>
#include <spdlog/spdlog.h>

#include <caf/event_based_actor.hpp>
#include <caf/scheduler/test_coordinator.hpp>

#include "actors/core/caf.hpp"
#include "tests/fixtures/checks.hpp"

namespace troupe::test {
namespace {

using namespace std::chrono_literals;

struct SteppedActors : caf::actor_system_config {
  SteppedActors() { set("scheduler.policy", caf::atom("testing")); }
};

/// A supervision tree on a manual clock. A child named "a" records the event "+a" when it starts,
/// and "-a" when it obeys an order to stop. A child named "stubborn" ignores that order.
struct Family {
  Family() { spdlog::set_level(spdlog::level::off); }
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;
  ~Family() {
    caf::anon_send_exit(root, caf::exit_reason::kill);
    pass(1min);
  }

  ChildSpec child(const std::string& name, Restart restart = Restart::kPermanent) {
    const auto behave = [this](caf::event_based_actor* self, const std::string& own) {
      explain_exceptions(self);
      on_exit(self, [=, this](const caf::error& reason) {
        if (own == "stubborn") return;
        events.push_back("-" + own);
        self->quit(reason);
      });
      return caf::behavior{[self](const caf::error& reason, bool) { self->quit(reason); },
                           [](const Chore& chore) { chore.run(); }};
    };
    const auto start = [=, this] {
      if (unstartable == name) throw Error("no room for {}", name);
      events.push_back("+" + name);
      return running[name] = system.spawn(behave, name);
    };
    return {name, start, restart};
  }

  void begin(SupervisorSpec spec) {
    root = supervise(system, std::move(spec));
    root->attach_functor([this](const caf::error& reason) { ending = to_message(system, reason); });
    pass(0ms);
  }

  void end(const std::string& name, const std::string& how = "error") {
    const caf::actor& victim = running.at(name);
    if (how == "normal") caf::anon_send(victim, caf::error(), true);
    if (how == "shutdown")
      caf::anon_send(victim, caf::error(caf::exit_reason::user_shutdown), true);
    if (how == "error") caf::anon_send(victim, to_error("it broke"), true);
    if (how == "exception") caf::anon_send(victim, Chore{[] { throw Error("it threw"); }});
    if (how == "kill") caf::anon_send_exit(victim, caf::exit_reason::kill);
  }

  /// Lets `time` pass, and returns the events since the last call.
  std::string pass(std::chrono::milliseconds time) {
    for (scheduler.run(); time > 0ms; time -= 1ms) {
      scheduler.clock().advance_time(1ms);
      scheduler.run();
    }
    return absl::StrJoin(std::exchange(events, {}), " ");
  }

  bool is_alive(const std::string& name) {
    bool ran = false;
    caf::anon_send(running.at(name), Chore{[&] { ran = true; }});
    scheduler.run();
    return ran;
  }

  SteppedActors config;
  caf::actor_system system{config};
  caf::scheduler::test_coordinator& scheduler =
      dynamic_cast<caf::scheduler::test_coordinator&>(system.scheduler());
  std::vector<std::string> events;
  std::map<std::string, caf::actor> running;
  std::string unstartable;
  caf::actor root;
  std::optional<std::string> ending;
};

}  // namespace

TEST_CASE("a supervisor restarts by strategy, child type and exit reason") {
  const std::map<Strategy, std::string> restarts{{Strategy::kOneForOne, "+b"},
                                                 {Strategy::kOneForAll, "-d -c -a +a +b +c +d"},
                                                 {Strategy::kRestForOne, "-d -c +b +c +d"}};
  const std::map<Restart, std::set<std::string>> restarted_after{
      {Restart::kPermanent, {"normal", "shutdown", "error", "exception", "kill"}},
      {Restart::kTransient, {"error", "exception", "kill"}},
      {Restart::kTemporary, {}}};
  for (const auto& [strategy, steps] : restarts) {
    for (const auto& [type, reasons] : restarted_after) {
      for (const std::string& reason : restarted_after.at(Restart::kPermanent)) {
        const auto which =
            fmt::format("strategy {}, type {}, {}", int(strategy), int(type), reason);
        INFO(which);
        Family family;
        family.begin(
            {"root",
             strategy,
             {family.child("a"), family.child("b", type), family.child("c"), family.child("d")}});
        family.end("b", reason);
        CHECK(family.pass(100ms) == (reasons.contains(reason) ? steps : ""));
        CHECK(family.is_alive("b") == reasons.contains(reason));
        CHECK((family.is_alive("a") && family.is_alive("d") && !family.ending));
      }
    }
  }
}

TEST_CASE_FIXTURE(Family, "a sibling's restart brings back no temporary or finished child") {
  begin({"root",
         Strategy::kOneForAll,
         {child("a"), child("temporary", Restart::kTemporary), child("busy", Restart::kTransient),
          child("done", Restart::kTransient)}});
  end("done", "normal");
  CHECK(pass(100ms) == "");
  end("a");
  CHECK(pass(100ms) == "-busy -temporary +a +busy");
}

TEST_CASE_FIXTURE(Family, "restarts back off, and too many in a period end the supervisor") {
  begin({"root", Strategy::kOneForOne, {child("a"), child("b")}, {4, 1000ms, 10ms, 50ms}});
  const auto four_restarts = [&] {
    for (const auto pause : {10ms, 20ms, 40ms, 50ms}) {
      end("b");
      CHECK(pass(pause - 1ms) == "");
      CHECK(pass(1ms) == "+b");
    }
  };
  four_restarts();
  pass(1000ms);
  four_restarts();
  end("b", "exception");
  CHECK(pass(100ms) == "-a");
  CHECK(ending == "the b died: it threw\n  the root gave up after 4 restarts in 1 s");
}

TEST_CASE_FIXTURE(Family, "a subtree that gives up is restarted whole, until its parent gives up") {
  const SupervisorSpec inner{"inner", Strategy::kOneForOne, {child("x"), child("y")}, {1}};
  begin({"root", Strategy::kRestForOne, {child("a"), subtree(system, inner), child("z")}, {1}});
  for (const std::string expected : {"+y", "-x -z +x +y +z", "+y", "-x -z -a"}) {
    CHECK_FALSE(ending);
    end("y");
    CHECK(pass(100ms) == expected);
  }
  CHECK(ending.value_or("") == Has{"the inner died: the y died: it broke"});
}

TEST_CASE_FIXTURE(Family, "shutdown goes from the last child, and kills one that does not obey") {
  const SupervisorSpec inner{"inner", Strategy::kOneForOne, {child("x"), child("stubborn")}};
  begin({"root", Strategy::kOneForOne, {child("a"), subtree(system, inner), child("z")}});
  shut_down(root);
  CHECK(pass(4999ms) == "-z");
  CHECK(is_alive("stubborn"));
  CHECK(pass(1ms) == "-x -a");
  CHECK_FALSE(is_alive("stubborn"));
  CHECK(ending);
}

TEST_CASE_FIXTURE(Family, "a shutdown cancels a restart that is due") {
  begin({"root", Strategy::kOneForOne, {child("a"), child("b")}});
  end("a");
  pass(1ms);
  shut_down(root);
  CHECK(pass(100ms) == "-b");
  CHECK(ending);
}

TEST_CASE_FIXTURE(Family, "children do not outlive a supervisor that is killed") {
  begin({"root", Strategy::kOneForOne, {subtree(system, {"inner", {}, {child("stubborn")}})}});
  caf::anon_send_exit(root, caf::exit_reason::kill);
  pass(0ms);
  CHECK_FALSE(is_alive("stubborn"));
}

TEST_CASE_FIXTURE(Family, "a child that cannot start is an error at first, and later a failure") {
  const SupervisorSpec spec{"root", Strategy::kOneForOne, {child("a"), child("b")}};
  unstartable = "b";
  CHECK(error_of([&] { begin(spec); }) == "no room for b");
  CHECK_FALSE(is_alive("a"));

  unstartable = "";
  begin(spec);
  unstartable = "b";
  end("b");
  CHECK(pass(1000ms) == "-a");
  CHECK(ending.value_or("") == Has{"the b died: no room for b"});
}

}  // namespace troupe::test
