#include "runtime/kv/ip_config.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/base/tokens.hpp"
#include "runtime/data/codecs/line_reader.hpp"

namespace troupe {
namespace {

constexpr uint16_t kDefaultPort = 30050;
constexpr size_t kMaxServers = 4096;

struct Machine {
  /// The machine's id, which is set only in the layouts that number their lines.
  std::optional<uint64_t> id;
  Address first;
  uint64_t servers;
};

uint64_t number_in(std::string_view word, std::string_view what, uint64_t least, uint64_t most) {
  const auto number = parse_id(word);
  if (number && *number >= least && *number <= most) return *number;
  throw Error("{} is not a valid {} from {} to {}", quote(word), what, least, most);
}

std::string host_in(std::string_view word) {
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view(".-_:%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!std::ranges::all_of(word, fits) || std::ranges::count(word, ':') == 1 || parse_id(word)) {
    throw Error("{} is not a valid host name or IP address", quote(word));
  }
  return std::string(word);
}

/// Parses the line of a machine or a server. Returns nothing for a `client` line.
std::optional<Machine> parse_line(const Tokens& words, uint32_t servers_per_machine) {
  if (words[0] == "server" || words[0] == "client") {
    if (words.size() == 3 && words[1].find(':') != std::string_view::npos) {
      const Machine machine{number_in(words[2], "id", 0, UINT32_MAX), Address::parse(words[1]), 1};
      return words[0] == "server" ? std::optional(machine) : std::nullopt;
    }
  }
  Machine machine{parse_id(words[0]), {"", kDefaultPort}, servers_per_machine};
  const size_t host = machine.id ? 1 : 0;
  if (words.size() < 2 * host + 1 || words.size() > host + 3) {
    throw Error("the line has {} fields", words.size());
  }
  machine.first.host = host_in(words[host]);
  if (words.size() > host + 1) {
    machine.first.port = static_cast<uint16_t>(number_in(words[host + 1], "port", 1, UINT16_MAX));
  }
  if (words.size() > host + 2) {
    machine.servers = number_in(words[host + 2], "count of servers", 1, kMaxServers);
  }
  return machine;
}

void add_servers(const std::map<uint64_t, Machine>& machines, IpConfig& config) {
  using Place = std::pair<std::string, uint64_t>;
  std::set<Place> listed;
  std::set<Place> taken;
  for (const auto& [id, machine] : machines) {
    for (uint64_t i = 0; i < machine.servers; ++i)
      listed.emplace(machine.first.host, machine.first.port + i);
  }
  for (uint32_t number = 0; const auto& [id, machine] : machines) {
    if (id != number) throw Error("ids must count up from 0, but id {} is missing", number);
    for (uint64_t i = 0; i < machine.servers; ++i) {
      Place place(machine.first.host, machine.first.port + i);
      if (taken.contains(place)) {
        while (listed.contains(place) || taken.contains(place)) ++place.second;
      }
      if (place.second > UINT16_MAX) throw Error("machine {} runs out of ports", number);
      taken.insert(place);
      config.servers.push_back({number, {place.first, static_cast<uint16_t>(place.second)}});
    }
    ++number;
  }
  if (config.servers.empty()) throw Error("it lists no server");
}

}  // namespace

IpConfig read_ip_config(Disk& disk, const std::string& path, uint32_t servers_per_machine) {
  IpConfig config;
  std::map<uint64_t, Machine> machines;
  LineReader lines(disk.open(path, 0), path);
  Tokens words;
  uint64_t servers = 0;
  std::string where;
  try {
    for (size_t number = 1; auto line = lines.next(); ++number) {
      where = fmt::format(":{}", number);
      if (line->starts_with("\xff\xfe") || line->starts_with("\xfe\xff")) {
        throw Error("the file is UTF-16 text; save it as UTF-8");
      }
      if (line->starts_with(kByteOrderMark)) line->remove_prefix(kByteOrderMark.size());
      if (trim(*line).find('\r') != std::string_view::npos) {
        throw Error(
            "the lines end with a carriage return alone; save the file with LF or CRLF line ends");
      }
      words.split_words(line->substr(0, line->find('#')));
      if (words.size() == 0) continue;
      const auto machine = parse_line(words, servers_per_machine);
      config.clients += machine ? 0 : 1;
      if (!machine) continue;
      if ((servers += machine->servers) > kMaxServers)
        throw Error("more than {} servers", kMaxServers);
      const uint64_t id = machine->id.value_or(machines.size());
      if (!machines.emplace(id, *machine).second) throw Error("id {} is listed twice", id);
    }
    where.clear();
    add_servers(machines, config);
  } catch (const Error& error) {
    throw Error(
        "{}{}: {}\n  a line is `IP [PORT [SERVERS]]`, `ID IP PORT [SERVERS]` or `server|client "
        "IP:PORT ID`",
        path, where, error.what());
  }
  return config;
}

}  // namespace troupe
