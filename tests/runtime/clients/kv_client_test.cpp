#include "runtime/clients/kv_client.hpp"

#include <spdlog/spdlog.h>

#include <list>
#include <numeric>

#include "actors/startup/kv_server.hpp"
#include "runtime/base/random.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

using Ids = std::vector<uint64_t>;
using Values = std::vector<float>;
using namespace std::chrono_literals;

/// A push rule that keeps the largest value pushed, and counts the pushes in its state.
void keep_largest(uint64_t id, std::span<float> row, std::span<const float> pushed) {
  if (id == 13) throw std::runtime_error("unlucky");
  if (id == 14) throw 14;  // NOLINT(*-throw-by-value-catch-by-reference)
  row[0] = std::max(row[0], pushed[0]);
  row[1] = ++row[2];
}

/// A key-value store of two machines with two servers each, all in this process.
struct TwoMachines : ClusterWorkspace {
  TwoMachines() {
    spdlog::set_level(spdlog::level::off);
    write("ips", fmt::format("{0} 7000 2\n{0} 7000 2\n", own_loopback_host()));
    for (uint32_t rank = 4; rank-- > 0;) start(rank);
  }

  void start(uint32_t rank) {
    servers[rank].emplace(KvServerOptions{path("ips"), rank, 1, {{"largest", keep_largest}}});
  }
  KvOptions options(uint32_t clients = 1) const {
    return {.ip_config = path("ips"), .clients = clients, .timeout = 20s};
  }
  std::vector<std::unique_ptr<KvClient>> group(const KvOptions& all) const {
    std::vector<std::future<std::unique_ptr<KvClient>>> coming(all.clients);
    for (auto& client : coming)
      client = std::async(std::launch::async, [&] { return std::make_unique<KvClient>(all); });
    std::vector<std::unique_ptr<KvClient>> clients(all.clients);
    for (auto& next : coming) {
      auto client = next.get();
      clients.at(client->id()) = std::move(client);
    }
    return clients;
  }

  std::array<std::optional<KvServer>, 4> servers;
};

}  // namespace

TEST_CASE_FIXTURE(TwoMachines, "a named push counts once, from any client and in any order") {
  KvClient first(options());
  KvClient second(options());
  first.create({.name = "t", .rule = "add"});
  Ids ids{1, 2, 3, 4, 5, 6, 7, 8};
  for (int turn = 0; turn < 8; ++turn) {
    std::rotate(ids.begin(), ids.begin() + 1, ids.end());
    (turn % 2 == 0 ? first : second).push_once("a", "t", ids, Values(8, 1));
  }
  second.push_once("b", "t", ids, Values(8, 10));
  CHECK(first.pull("t", ids) == Values(8, 11));
}

TEST_CASE_FIXTURE(TwoMachines, "a client reads its own writes, as a map would give them") {
  KvClient client({.master = own_loopback_host() + ":7000"});
  client.create({.name = "t", .width = 2});
  std::map<uint64_t, std::array<float, 2>> expected;
  std::vector<std::pair<std::future<Values>, Values>> pulls;
  Random random{1};
  for (int step = 0; step < 300; ++step) {
    Ids ids(random.below(20));
    for (uint64_t& id : ids) id = UINT64_MAX - random.below(30);
    const bool pushing = random.below(2) == 0;
    Values rows;
    for (const uint64_t id : ids) {
      if (pushing) expected[id] = {static_cast<float>(random.unit()), static_cast<float>(step)};
      rows.insert(rows.end(), expected[id].begin(), expected[id].end());
    }
    if (pushing) client.push_async("t", ids, rows);
    if (!pushing) pulls.emplace_back(client.pull_async("t", ids), rows);
  }
  for (auto& [pulled, rows] : pulls) CHECK(pulled.get() == rows);
}

TEST_CASE_FIXTURE(TwoMachines, "a push adds, optimises, or calls the servers' own rule") {
  KvClient client(options());
  client.create({.name = "sums", .rule = "add"});
  client.init_data("sums", Values{10, 20});
  client.push("sums", Ids{1, 1, 7}, Values{1, 2, 3});
  CHECK(client.pull("sums", Ids{0, 1, 7}) == Values{10, 23, 3});

  KvTable table{.name = "trained", .rule = "adagrad"};
  table.settings.set_learning_rate(0.5F);
  client.create(table);
  client.push("trained", Ids{5, 5}, Values{1, 2});
  client.push("trained", Ids{5}, Values{4});
  CHECK(client.pull("trained", Ids{5})[0] == doctest::Approx(-0.5 - 0.5 * 4 / 5));

  client.create({.name = "own", .width = 2, .rule = "largest", .init_range = 0.1F, .state = 1});
  const Values first = client.pull("own", Ids{1, 2});
  CHECK((first[0] != first[2] && std::abs(first[0]) <= 0.1F));
  client.push("own", Ids{1, 1, 1}, Values{3, 0, 9, 0, 4, 0});
  CHECK(client.pull("own", Ids{1}) == Values{9, 3});
  CHECK(error_of([&] { client.push("own", Ids{13}, Values{1, 1}); }) == Has{"unlucky"});
  CHECK(error_of([&] { client.push("own", Ids{14}, Values{1, 1}); }) == Has{"the push rule threw"});
  CHECK(client.pull("sums", Ids{0, 1, 7}) == Values{10, 23, 3});
}

TEST_CASE_FIXTURE(TwoMachines, "a call larger than a message or the cap in flight goes through") {
  KvClient client(options());
  client.create({.name = "wide", .width = 1000});
  Ids ids(20'000);
  Values rows(ids.size() * 1000);
  std::iota(ids.begin(), ids.end(), 0);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<float>(i % 99'991);
  client.push_async("wide", ids, rows);
  CHECK((client.pull("wide", ids) == rows));
}

TEST_CASE_FIXTURE(TwoMachines, "a wrong call is an error to its caller and changes nothing") {
  KvClient client(options());
  client.create({.name = "t", .width = 2, .book = {0, 1, 1}});
  client.init_data("t", Values{1, 2, 3, 4}, 1, std::vector<int64_t>{-1, 1, 0});
  const auto error = [&](const std::function<void()>& call) { return error_of(call); };
  CHECK(error([&] { client.pull("u", Ids{0}); }) == Has{R"(no table "u")"});
  CHECK(error([&] { client.push("t", Ids{1}, Values{9}); }) == Has{"has width 2"});
  CHECK(error([&] {
          client.push("t", Ids{1, 3}, Values(4, 9));
        }) == Has{"id 3 is outside the book"});
  CHECK(error([&] { client.init_data("t", Values{9, 9}); }) == Has{"no row for id 1"});
  CHECK(error([&] {
          client.init_data("t", Values{9, 9}, 1, std::vector<int64_t>{0, 0, 1});
        }) == Has{"id 2 is mapped to row 1"});
  CHECK(error([&] { client.create({.name = "t", .width = 3}); }) == Has{"is there already"});
  CHECK(error([&] { client.create({.name = "v", .width = 0}); }) == Has{"width must be"});
  CHECK(error([&] { client.create({.name = "v", .rule = "guess"}); }) ==
        Has{"add, assign, largest, sgd"});
  CHECK(error([&] { client.create({.name = "v", .book = {2}}); }) == Has{"on machine 2"});
  CHECK(error([&] { client.init_data("t", Values{9, 9}, 7); }) == Has{"no machine 7"});
  KvTable unruled{.name = "v"};
  unruled.settings.set_name("sgd");
  CHECK(error([&] { client.create(unruled); }) == Has{"`rule` names"});
  CHECK(KvClient(options()).pull("t", Ids{0, 1, 2}) == Values{0, 0, 3, 4, 1, 2});
}

TEST_CASE_FIXTURE(TwoMachines,
                  "clients get ids by machine, and a barrier follows all their pushes") {
  const auto clients = group(options(4));
  for (uint32_t id = 0; id < 4; ++id) CHECK(clients[id]->machine() == id / 2);
  std::vector<std::future<float>> seen;
  seen.reserve(clients.size());
  for (const auto& client : clients) {
    seen.push_back(std::async(std::launch::async, [&] {
      client->create({.name = "count", .rule = "add"});
      for (uint32_t i = 0; i < 100 * (client->id() + 1); ++i)
        client->push_async("count", Ids{7}, Values{1});
      client->barrier();
      return client->pull("count", Ids{7})[0];
    }));
  }
  for (auto& count : seen) CHECK(count.get() == 1000);
}

TEST_CASE_FIXTURE(TwoMachines, "a client that is gone or late fails the others' barrier by name") {
  auto clients = group(options(3));
  auto waiting =
      std::async(std::launch::async, [&] { return error_of([&] { clients[0]->barrier(); }); });
  clients[1].reset();
  CHECK(waiting.get() == Has{fmt::format("client 1 (pid {} on", ::getpid())});
  CHECK(error_of([&] { clients[2]->barrier(); }) == Has{"client 1 (pid"});

  KvOptions hasty = options(2);
  hasty.timeout = 2s;
  clients = group(hasty);
  CHECK(error_of([&] { clients[1]->barrier(); }) == Has{"timed out waiting for client 0"});
  CHECK(error_of([&] { KvClient{hasty}; }) == Has{"only 1 of 2 clients"});
}

TEST_CASE_FIXTURE(TwoMachines, "a lost server's rows are an error, and never zeros") {
  KvClient client(options());
  client.create({.name = "t", .book = {0, 1, 1, 1, 1, 1, 1, 1}});
  client.init_data("t", Values(8, 5));
  servers[2].reset();
  start(2);
  const Ids second_machine{1, 2, 3, 4, 5, 6, 7};
  CHECK(client.pull("t", Ids{0}) == Values{5});
  CHECK(error_of([&] { client.pull("t", second_machine); }) == Has{"shard 2 at"});
  client.push_async("t", second_machine, Values(7, 1));
  CHECK(error_of([&] { client.barrier(); }) == Has{"an earlier push failed"});
  CHECK(error_of([&] { KvClient(options()).pull("t", Ids{0}); }) == Has{"was lost with a server"});
  KvClient(options()).create({.name = "t", .book = {1}});
  CHECK(error_of([&] { client.pull("t", Ids{0}); }) == Has{"make a new client"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "with --state each push counts once, whichever server dies") {
  write("ips", own_loopback_host() + " 7000 2");
  auto nodes = std::async(std::launch::async, [&] {
    return run(R"(
      serve() { start server$1 troupe node --ip-config ips --rank $1 --state state; }
      has_pushed() { test -e pushed && rm pushed; }
      serve 0; serve 1
      for rank in 1 0 1 1 0 0 1; do
        await has_pushed; name=server$rank; kill -9 ${!name}; serve $rank
      done
      await has_pushed; touch enough; await is_gone $server0; await is_gone $server1
      touch stopped; serve 0; serve 1; await is_gone $server0)");
  });
  const KvOptions options{.ip_config = path("ips"), .timeout = 20s};
  float pushes = 0;
  {
    KvClient client(options);
    client.create({.name = "t", .rule = "add", .book = {0, 0, 0, 0, 0, 0}});
    while (!exists("enough") && nodes.wait_for(0s) != std::future_status::ready) {
      for (int i = 0; i < 50; ++i, ++pushes) client.push_async("t", Ids{0, 1, 2, 3}, Values(4, 1));
      write("pushed", "");
      REQUIRE(client.pull("t", Ids{0, 1, 2, 3}) == Values(4, pushes));
    }
    client.shut_down();
  }
  output("await test -e stopped");
  KvClient later(options);
  CHECK(later.pull("t", Ids{0, 1, 2, 3}) == Values(4, pushes));
  later.shut_down();
  CHECK(nodes.get().status == 0);
}

TEST_CASE_FIXTURE(ClusterWorkspace, "nodes serve from DGL's file until a client shuts them down") {
  write("ips", fmt::format("server {0}:7000 0\nserver {0}:7001 1\nclient {0}:7002 0",
                           own_loopback_host()));
  auto nodes = std::async(std::launch::async, [&] {
    return run(R"(for i in 1 0; do start server$i troupe node --ip-config ips --rank $i; done
                  await is_gone $server0; ends_with 0 server0; ends_with 0 server1)");
  });
  KvClient client({.ip_config = path("ips"), .timeout = 20s});
  client.create({.name = "t", .book = {1, 0}});
  client.push("t", Ids{0, 1}, Values{4, 2});
  CHECK(client.pull("t", Ids{1, 0, 1}) == Values{2, 4, 2});
  client.shut_down();
  CHECK(nodes.get().status == 0);
}

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "the DGL example prints its two matrices, or with add the sums") {
  const auto matrix = [](std::array<int, 4> values) {
    std::string text;
    for (const int value : values) text += fmt::format("{0} {0} {0}\n{0} {0} {0}\n", value);
    return text + '\n';
  };
  const std::string example = R"sh(for _ in 1 2 3 4; do echo $HOST 7000 2; done > ips
    dgl_kvstore ips )sh";
  const std::string assigned = output(example);
  const std::string sums = matrix({804, 1603, 2402, 3201});
  const std::string added = output(example + "add");
  for (int machine = 0; machine < 4; ++machine) {
    const std::string title = fmt::format("client {} on machine {}\n", 2 * machine, machine);
    CHECK(assigned == Has{title + matrix({1, 2, 3, 4}) + matrix({0, 0, 0, 0})});
    CHECK(added == Has{title + sums + sums});
  }
}

}  // namespace troupe::test
