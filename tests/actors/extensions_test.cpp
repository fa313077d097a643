#include "troupe/extensions.hpp"

#include "actors/startup/lone_node.hpp"
#include "runtime/inference/table_rows.hpp"
#include "runtime/job/plan.hpp"
#include "runtime/storage/saved_model.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/workspace.hpp"
#include "troupe/clients.hpp"
#include "troupe/node.hpp"
#include "troupe/role.hpp"

namespace troupe::test {
namespace {

/// Parses a made-up format, in which "y:abc" has the label 1 and the ids 'a', 'b' and 'c'.
struct LetterParser final : Parser {
  LetterParser(const pb::Input& input, Labels /*labels*/) : Parser(input) {
    schema_.id_slots = {"letters"};
  }
  void parse(std::string_view line, Record& record) override {
    record.label = line[0] == 'y' ? "1" : "0";
    record.ids.assign(line.begin() + 2, line.end());
    record.end_slot();
  }
};

void step_by_sign(const pb::Optimizer& settings, uint64_t /*step*/, const RowUpdates& updates) {
  for (size_t row = 0; row < updates.rows.size(); ++row) {
    for (size_t i = 0; i < updates.width; ++i)
      updates.rows[row][i] -= std::copysign(settings.learning_rate(), updates.gradients[row][i]);
  }
}

template <uint32_t kPartition>
struct AllTo final : Dispatcher {
  using Dispatcher::Dispatcher;
  static std::unique_ptr<Dispatcher> make(uint32_t partitions) {
    return std::make_unique<AllTo>(partitions);
  }
  std::vector<PartitionId> dispatch(std::span<const std::string> names) override {
    return std::vector(names.size(), PartitionId{kPartition});
  }
};

/// A role that echoes pb::Doing, which no built-in role takes as a request.
using Echo = caf::typed_actor<Call<pb::Doing, pb::Doing>, Reminders>;

Echo::behavior_type echo(Echo::pointer self, const RoleContext& node) {
  explain_exceptions(self);
  if (node.option("broken") == "yes") {
    // This timer outlives the role, and must not keep the node from ending.
    after(self, std::chrono::hours(1), [] {});
    throw Error("it cannot start");
  }
  return {[self](const pb::Doing& asked) {
            auto answer = promise_of<pb::Doing>(self);
            after(self, std::chrono::milliseconds(1), [answer, asked] {
              if (asked.what() == "die") throw Error("it was told to");
              deliver(answer)(asked);
            });
            return answer;
          },
          [](const Chore& reminder) { reminder.run(); }};
}

}  // namespace

TEST_CASE("a role of your own that ends fails its open requests, and starts again or gives up") {
  const auto spawn = [](const RoleContext& node) {
    if (node.option("broken") == "at once") throw Error("it cannot be spawned");
    return node.option("broken") == "empty" ? Echo() : node.system().spawn(echo, node);
  };
  add_role<Echo>("echo", spawn);
  CHECK_THROWS_AS(add_role<Echo>("again", spawn), UsageError);
  const EmbeddedNode node({.roles = {"master", "echo"}, .shards = 0});
  RoleClient client({node.address()}, "echo");
  const auto answer_to = [&](const auto& request) -> std::string {
    try {
      return client.ask<pb::Doing>(request).what();
    } catch (const Error& error) {
      return error.what();
    }
  };
  CHECK(answer_to(doing("hello")) == "hello");
  CHECK(answer_to(doing("die")) == R"(role "echo" has ended: it was told to)");
  CHECK(eventually([&] { return answer_to(doing("hello")) == "hello"; }));
  CHECK(answer_to(pb::Graph()) == Has{R"(no role that takes "troupe.pb.Graph")"});

  EmbeddedNode broken({.roles = {"master", "echo"}, .options = {{"broken", "yes"}}});
  CHECK_THROWS_WITH(broken.wait_for(std::chrono::seconds(120)), doctest::Contains("cannot start"));

  const auto start_with = [](const std::string& fault) {
    return error_of([&] {
      EmbeddedNode({.roles = {"master", "shard", "echo"}, .options = {{"broken", fault}}});
    });
  };
  CHECK(start_with("at once") == "it cannot be spawned");
  CHECK(start_with("empty") == "the echo was not spawned");
}

TEST_CASE_FIXTURE(FakeHost, "a format, an optimiser and a dispatcher of your own train a model") {
  add_format({.name = "letters", .make_parser = construct<LetterParser>});
  add_optimizer(
      {.name = "sign", .planes = 0, .default_learning_rate = 0.25, .update = step_by_sign});
  add_dispatcher({"third", AllTo<3>::make});
  add_dispatcher({"nowhere", AllTo<99>::make});
  CHECK_THROWS_WITH(add_dispatcher({"third", AllTo<3>::make}),
                    R"(there is a dispatcher "third" already)");

  disk.files["train"] = "y:ab\nn:bc\ny:a\n";
  const auto train = [&](const std::string& dispatcher) {
    const pb::Plan plan = make_plan(host, job(R"(
      graph { table { name: "t" width: 1 init_range: 0 }
              layer { name: "rows" input: "@ids" embedding { table: "t" } }
              layer { name: "sum" input: "rows" pool {} }
              layer { name: "logit" input: "sum" fully_connected { width: 1 } weights { init_value: 2 } }
              layer { name: "loss" input: "logit" sigmoid_cross_entropy {} } }
      input { format: "letters" } optimizer { name: "sign" } train: "train" output: "model"
      batch_size: 1 threads: 1 partitions: 4 dispatcher: ")" +
                                              dispatcher + '"'));
    LoneNode(host, 1).run(plan, [](const pb::Status&) { return true; });
  };
  train("third");
  const pb::SavedModel model = read_model(disk, "model");
  const auto store = load_weights(disk, "model", model);
  std::map<uint64_t, float> weights;
  for (const RowView& row : rows_in_key_order(*store, 0)) weights[row.key] = row.weights[0];
  CHECK(weights == std::map<uint64_t, float>{{'a', 0.5}, {'b', 0}, {'c', -0.25}});
  CHECK(model.partitions(3).rows(1) + model.partitions(3).rows(2) == 2);
  CHECK_THROWS_WITH(train("nowhere"), doctest::Contains("a partition below 4"));
}

}  // namespace troupe::test
