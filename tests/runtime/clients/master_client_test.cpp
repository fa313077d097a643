#include "runtime/clients/master_client.hpp"

#include <spdlog/spdlog.h>

#include <future>
#include <set>

#include "messages/dataset.pb.h"
#include "runtime/clients/master_caller.hpp"
#include "runtime/data/codecs/recordio.hpp"
#include "runtime/host/posix_disk.hpp"
#include "runtime/net/tcp_transport.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

using namespace std::chrono_literals;

/// A workspace with 1,000 RecordIO chunks in four files. The records are the numbers from 0 to
/// 4999.
struct SharedChunks : ClusterWorkspace {
  static constexpr int kRecords = 5000;

  SharedChunks() {
    spdlog::set_level(spdlog::level::off);
    PosixDisk disk;
    disk.make_folder(path("data"));
    for (int file = 0, next = 0; file < 4; ++file) {
      RecordIoWriter writer(disk.create(path(fmt::format("data/part-{}", file))),
                            Compressor::kSnappy, 20);
      for (int i = 0; i < kRecords / 4; ++i) writer.write(fmt::format("{:04}", next++));
      writer.finish();
      REQUIRE(RecordIoIndex(disk, path(fmt::format("data/part-{}", file))).chunks() == 250);
    }
  }

  void start_master() { master.emplace(*this, "--role master --shards 0 --listen " + address); }
  std::unique_ptr<MasterClient> client(const std::string& name = "") const {
    auto made = std::make_unique<MasterClient>(
        MasterOptions{.master = address, .name = name, .timeout = 30s});
    made->start_pass(made->set_dataset({path("data/part-*")}));
    return made;
  }
  static std::multiset<int> take(MasterClient& from, size_t most = SIZE_MAX) {
    std::multiset<int> numbers;
    while (numbers.size() < most) {
      const auto record = from.next_record();
      if (!record) break;
      numbers.insert(std::stoi(*record));
    }
    return numbers;
  }

  std::string address = own_loopback_host() + ":7000";
  std::optional<NodeProcess> master;
};

}  // namespace

TEST_CASE_FIXTURE(SharedChunks, "four clients see each record once in each of three passes") {
  start_master();
  std::array<std::unique_ptr<MasterClient>, 4> clients{client(), client(), client(), client()};
  for (uint32_t pass = 0; pass < 3; ++pass) {
    std::vector<std::future<std::multiset<int>>> parts;
    for (const auto& each : clients) {
      each->start_pass(pass);
      parts.push_back(std::async(std::launch::async, [&] { return take(*each); }));
    }
    std::multiset<int> all;
    for (auto& part : parts) all.merge(part.get());
    CHECK(all.size() == kRecords);
    CHECK(std::set(all.begin(), all.end()).size() == kRecords);
  }
}

TEST_CASE_FIXTURE(SharedChunks,
                  "no record is missing with a client killed and the master restarted") {
  for (const std::string state : {"--state state", ""}) {
    output(fmt::format(R"sh(
      master 0 {0}
      for i in 0 1 2 3; do start client$i read_records $HOST:7000 3 'data/part-*' 1; done
      await grep -q '^1 ' client0.out
      kill -KILL $client0 $master; ends_with 137 master
      fails grep -q '^2 ' client?.out
      master 0 {0}
      for i in 1 2 3; do ends_with 0 client$i; done)sh",
                       state));
    const std::vector<std::string> seen = lines("cat client?.out");
    CHECK(std::set(seen.begin(), seen.end()).size() == 3 * kRecords);
    if (!state.empty()) CHECK(seen.size() <= 3 * kRecords + 1000);
  }
}

TEST_CASE_FIXTURE(SharedChunks, "a task is finished only when its last record is consumed") {
  start_master();
  CHECK(take(*client(), 100).size() == 100);
  const std::multiset<int> rest = take(*client());
  CHECK(rest.size() == kRecords - 50);
  CHECK(*rest.begin() == 50);
  CHECK(take(*client("another")).size() == kRecords);
}

TEST_CASE_FIXTURE(SharedChunks, "a damaged chunk fails the pass, and other files are refused") {
  start_master();
  std::string bytes = read("data/part-2");
  bytes.back() ^= 1;
  write("data/part-2", bytes);
  const auto reader = client();
  CHECK(error_of([&] { take(*reader); }) == Has{"part-2: the RecordIO chunk at byte"});

  const auto first = client("shared");
  MasterClient second({.master = address, .name = "shared"});
  CHECK(error_of([&] { second.set_dataset({path("data/part-1")}); }) == Has{"another name"});
  CHECK(error_of([&] { second.set_dataset({path("feed")}); }) == Has{"magic number"});
  CHECK(error_of([&] { second.set_dataset({path("nothing*")}); }) == Has{"nothing*"});
  CHECK(error_of([&] { second.next_record(); }) == Has{"start_pass"});
}

TEST_CASE_FIXTURE(SharedChunks, "one trainer at a time may save the model") {
  start_master();
  MasterClient asker({.master = address});
  CHECK(asker.request_save_model("a", 1ms));
  CHECK(asker.request_save_model("a", 1h));
  std::this_thread::sleep_for(5ms);
  CHECK(!asker.request_save_model("b", 1h));
  CHECK(asker.request_save_model("a", 1ms));
  CHECK(eventually([&] { return asker.request_save_model("b", 1h); }));
  CHECK(error_of([&] { asker.request_save_model("", 1h); }) == Has{"trainer's id"});
}

TEST_CASE_FIXTURE(SharedChunks, "a master keeps a bounded number of rights to save") {
  start_master();
  TcpTransport transport(Security{});
  MasterCaller caller(transport, Address::parse(address), 60s);
  const auto ask = [&](int dataset, double seconds) {
    pb::SaveRequest request;
    request.set_dataset(std::to_string(dataset));
    request.set_trainer("a");
    request.set_seconds(seconds);
    return error_of([&] { caller.ask<pb::SaveAnswer>(request); });
  };
  for (int dataset = 0; dataset < 4096; ++dataset) REQUIRE(ask(dataset, 3600) == "no error");
  CHECK(ask(4096, 3600) == Has{"a master takes no more"});
  CHECK(ask(7, 0) == "no error");
  CHECK(ask(4096, 3600) == "no error");
}

}  // namespace troupe::test
