// This example follows DGL's key-value store example: four machines, each with two servers and two
// clients. Here they are all threads of one process, but they still talk over TCP.
//
//   build/apps/examples/dgl_kvstore apps/examples/ip_config.txt [assign|add]

#include <fmt/format.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <list>

#include "troupe/clients.hpp"
#include "troupe/node.hpp"

namespace {

constexpr uint32_t kServers = 8;
constexpr uint32_t kClients = 8;
constexpr uint32_t kWidth = 3;

/// Returns the ids that a machine holds. Machine m holds 2m and 2m + 1.
std::vector<uint64_t> ids_of(uint64_t machine) { return {2 * machine, 2 * machine + 1}; }

std::vector<float> two_rows_of(uint32_t value) {
  return std::vector<float>(2 * kWidth, static_cast<float>(value));
}

std::string whole_table(troupe::KvClient& client) {
  const std::vector<float> rows =
      client.pull("entity_embed", std::vector<uint64_t>{0, 1, 2, 3, 4, 5, 6, 7});
  std::string text;
  for (size_t at = 0; at < rows.size(); at += kWidth) {
    text += fmt::format("{}\n", fmt::join(std::span(rows).subspan(at, kWidth), " "));
  }
  return text;
}

void run_client(const std::string& ip_config, const std::string& rule) {
  troupe::KvClient client({.ip_config = ip_config, .clients = kClients});
  const uint32_t machine = client.machine().value();
  const bool first_on_machine = client.id() % 2 == 0;

  client.create(
      {.name = "entity_embed", .width = kWidth, .rule = rule, .book = {0, 0, 1, 1, 2, 2, 3, 3}});
  const std::vector<int64_t> global_to_local{0, 1, 0, 1, 0, 1, 0, 1};
  if (first_on_machine)
    client.init_data("entity_embed", two_rows_of(4 - machine), machine, global_to_local);
  client.barrier();

  for (int round = 0; round < 100; ++round) {
    for (uint32_t m = 0; m < client.machines(); ++m) {
      client.push_async("entity_embed", ids_of(m), two_rows_of(m + 1));
    }
  }
  client.barrier();
  const std::string first = whole_table(client);
  client.barrier();

  client.push("entity_embed", ids_of(machine), two_rows_of(0));
  client.barrier();
  if (first_on_machine) {
    fmt::print("client {} on machine {}\n{}\n{}\n", client.id(), machine, first,
               whole_table(client));
  }
  client.barrier();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.empty() || words.size() > 2)
    throw troupe::Error("usage: dgl_kvstore IP_CONFIG [assign|add]");

  spdlog::set_default_logger(spdlog::stderr_logger_mt("troupe"));
  spdlog::set_level(spdlog::level::warn);

  std::list<troupe::KvServer> servers;
  for (uint32_t rank = 0; rank < kServers; ++rank) {
    servers.emplace_front(troupe::KvServerOptions{.ip_config = words[0], .rank = rank});
  }
  std::vector<std::future<void>> clients(kClients);
  for (auto& client : clients) {
    client = std::async(std::launch::async, run_client, words[0],
                        words.size() > 1 ? words[1] : "assign");
  }
  for (auto& client : clients) client.get();

  troupe::KvClient({.ip_config = words[0]}).shut_down();
  for (troupe::KvServer& server : servers) server.wait();
} catch (const std::exception& exception) {
  std::fprintf(stderr, "%s\n", exception.what());
  return 1;
}
