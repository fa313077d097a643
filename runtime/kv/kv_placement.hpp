#pragma once

#include <span>
#include <vector>

#include "messages/kv.pb.h"

namespace troupe {

/// A table's key in the ledger is this prefix followed by the table's name.
inline constexpr const char* kTablePrefix = "table/";
inline constexpr const char* kResized =
    "the cluster was resized since this client connected\n  make a new client";

/// Decides which server holds each id. A table's book chooses the machine, and a hash of the id
/// chooses one of that machine's servers. With no book, the hash chooses among all servers. An id
/// always goes to the same server, so a client reads its own writes.
class KvPlacement {
 public:
  /// The part of a call that goes to one server in one message, as positions in the call's ids.
  struct Piece {
    uint32_t server;
    std::vector<size_t> positions;
  };

  explicit KvPlacement(const pb::KvServers& servers);

  uint32_t servers() const { return servers_; }
  uint32_t machines() const { return static_cast<uint32_t>(by_machine_.size()); }
  /// Throws if the machine's number is out of range.
  void check_machine(uint32_t machine) const;
  /// Throws if the table's book names a machine that has no server.
  void check_book(const pb::KvTableSpec& table) const;
  /// Splits a call's ids into pieces of a few MiB, keeping each server's ids in order. Throws if an
  /// id is outside the table's book.
  std::vector<Piece> split(const pb::KvTableSpec& table, std::span<const uint64_t> ids) const;

 private:
  uint32_t server_of(const pb::KvTableSpec& table, uint64_t id) const;

  uint32_t servers_;
  std::vector<std::vector<uint32_t>> by_machine_;
};

}  // namespace troupe
