#include "runtime/kv/ip_config.hpp"

#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// Lists the servers of an ip_config.txt as MACHINE@ADDRESS, or returns the error that reading
/// gives.
std::string servers_in(const std::string& text, uint32_t per_machine = 1) {
  MemoryDisk disk;
  disk.files["ips"] = text;
  std::string found;
  const std::string error = error_of([&] {
    for (const auto& [machine, address] : read_ip_config(disk, "ips", per_machine).servers) {
      found += fmt::format("{}@{} ", machine, address.text());
    }
  });
  return found.empty() ? error : found;
}

}  // namespace

TEST_CASE("every layout of ip_config.txt is read") {
  CHECK(servers_in("a\nb\n") == "0@a:30050 1@b:30050 ");
  CHECK(servers_in("a  55\n::1 55", 2) == "0@a:55 0@a:56 1@[::1]:55 1@[::1]:56 ");
  CHECK(servers_in("a 55 2\nb 60 1") == "0@a:55 0@a:56 1@b:60 ");
  CHECK(servers_in("1 b 56\n0 a 55") == "0@a:55 1@b:56 ");
  CHECK(servers_in("0 a 55 1\n1 b 55 2") == "0@a:55 1@b:55 1@b:56 ");
  CHECK(servers_in("client c:1 0\nserver a:55 0") == "0@a:55 ");
  CHECK(servers_in("\xef\xbb\xbf# ours\r\n\r\n a\t55 # first\r\n") == "0@a:55 ");
}

TEST_CASE("machines that are listed at one place take the next free ports") {
  CHECK(servers_in("a 55 2\na 55 2\na 58 1") == "0@a:55 0@a:56 1@a:57 1@a:59 2@a:58 ");
}

TEST_CASE("a wrong ip_config.txt is refused with its line") {
  CHECK(servers_in("a 55\nb 70000") == Has{R"(ips:2: "70000" is not a valid port)"});
  CHECK(servers_in("a 55 0") == Has{"ips:1: \"0\" is not a valid count"});
  CHECK(servers_in("a:55") == Has{"is not a valid host"});
  CHECK(servers_in("a,55,2") == Has{"is not a valid host"});
  CHECK(servers_in("a 1 2 3") == Has{"4 fields"});
  CHECK(servers_in("0 a 55\n0 b 55") == Has{"ips:2: id 0 is listed twice"});
  CHECK(servers_in("0 a 55\n2 b 55") == Has{"1 is missing"});
  CHECK(servers_in("a 65535 2") == Has{"runs out of ports"});
  CHECK(servers_in("\n") == Has{"lists no server"});
}

TEST_CASE_FIXTURE(Workspace, "real data: DGL's own ip_config.txt files are read") {
  if (!has_real_data()) return;
  for (const auto& [layout, servers] : {std::pair{"ip_only", 2},
                                        {"ip_port", 4},
                                        {"ip_port_count", 32},
                                        {"id_ip_port", 4},
                                        {"id_ip_port_count", 8},
                                        {"role_addr_id", 1}}) {
    const std::string text = output(fmt::format(R"(cat "$DATA/dgl/{}/ip_config.txt")", layout));
    CHECK(std::ranges::count(servers_in(text), '@') == servers);
  }
}

}  // namespace troupe::test
