#pragma once

#include <vector>

#include "runtime/host/disk.hpp"
#include "runtime/net/address.hpp"

namespace troupe {

/// What DGL's ip_config.txt says, in any of the layouts that its versions have had.
struct IpConfig {
  struct Server {
    uint32_t machine = 0;
    Address address;
  };
  /// By id. Where machines are listed with one host and port, as for a trial on one computer, the
  /// later ones take the next ports that the file leaves free.
  std::vector<Server> servers;
  /// The number of `client` lines.
  uint32_t clients = 0;
};

/// `servers_per_machine` is for the layouts that do not say. An Error names the line.
IpConfig read_ip_config(Disk& disk, const std::string& path, uint32_t servers_per_machine = 1);

}  // namespace troupe
