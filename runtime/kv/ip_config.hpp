#pragma once

#include <vector>

#include "runtime/host/disk.hpp"
#include "runtime/net/address.hpp"

namespace troupe {

/// The contents of DGL's ip_config.txt, in any of the layouts that versions of DGL have used.
struct IpConfig {
  struct Server {
    uint32_t machine = 0;
    Address address;
  };
  /// The servers, in order of id. If several machines are listed with the same host and port, as
  /// for a trial on one computer, the later ones get the next ports that the file does not use.
  std::vector<Server> servers;
  /// The number of `client` lines.
  uint32_t clients = 0;
};

/// Reads an ip_config.txt. `servers_per_machine` applies to lines that give no number of servers.
/// Throws an Error that names the line at fault.
IpConfig read_ip_config(Disk& disk, const std::string& path, uint32_t servers_per_machine = 1);

}  // namespace troupe
