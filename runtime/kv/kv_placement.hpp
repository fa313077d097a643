#pragma once

#include <span>
#include <vector>

#include "messages/kv.pb.h"

namespace troupe {

/// In the ledger, before a table's name.
inline constexpr const char* kTablePrefix = "table/";
inline constexpr const char* kResized =
    "the cluster was resized since this client connected\n  connect anew";

/// Which server has which id. A table's book chooses the machine, and a hash one of its servers, so
/// an id always goes the same way and a client reads its own writes.
class KvPlacement {
 public:
  /// Positions in a call's ids, all for one server.
  struct Piece {
    uint32_t server;
    std::vector<size_t> positions;
  };

  explicit KvPlacement(const pb::KvServers& servers);

  uint32_t servers() const { return servers_; }
  uint32_t machines() const { return static_cast<uint32_t>(by_machine_.size()); }
  /// These throw for a machine that has no server.
  void check_machine(uint32_t machine) const;
  void check_book(const pb::KvTableSpec& table) const;
  /// Cuts a call into messages of a few MiB, each server's in order. Throws if an id is outside the
  /// table's book.
  std::vector<Piece> split(const pb::KvTableSpec& table, std::span<const uint64_t> ids) const;

 private:
  uint32_t server_of(const pb::KvTableSpec& table, uint64_t id) const;

  uint32_t servers_;
  std::vector<std::vector<uint32_t>> by_machine_;
};

}  // namespace troupe
