#include "runtime/kv/kv_placement.hpp"

#include <numeric>

#include "runtime/base/error.hpp"
#include "runtime/params/exchange/key_set.hpp"

namespace troupe {
namespace {

constexpr size_t kPieceBytes = size_t{4} << 20;

}  // namespace

KvPlacement::KvPlacement(const pb::KvServers& servers)
    : servers_(static_cast<uint32_t>(servers.nodes_size())) {
  for (const pb::NodeInfo& server : servers.nodes()) {
    if (server.machine() >= by_machine_.size()) by_machine_.resize(server.machine() + size_t{1});
    by_machine_[server.machine()].push_back(server.rank());
  }
}

void KvPlacement::check_machine(uint32_t machine) const {
  if (machine < machines()) return;
  throw Error("there is no machine {}: machines are numbered from 0 to {}", machine,
              machines() - 1);
}

void KvPlacement::check_book(const pb::KvTableSpec& table) const {
  for (size_t id = 0; const uint32_t machine : table.book()) {
    if (machine >= machines() || by_machine_[machine].empty()) {
      throw Error("the book of table {} puts id {} on machine {}, but machines count from 0 to {}",
                  quote(table.name()), id, machine, machines() - 1);
    }
    ++id;
  }
}

uint32_t KvPlacement::server_of(const pb::KvTableSpec& table, uint64_t id) const {
  if (table.book().empty()) return number(partition_of(id, servers_));
  if (std::cmp_greater_equal(id, table.book_size())) {
    throw Error("id {} is outside the book of table {}, which has {} ids", id, quote(table.name()),
                table.book_size());
  }
  const auto& own = by_machine_[table.book(static_cast<int>(id))];
  return own[number(partition_of(id, static_cast<uint32_t>(own.size())))];
}

std::vector<KvPlacement::Piece> KvPlacement::split(const pb::KvTableSpec& table,
                                                   std::span<const uint64_t> ids) const {
  const size_t most = 1 + kPieceBytes / (sizeof(uint64_t) + table.width() * sizeof(float));
  std::vector<Piece> pieces;
  if (servers_ == 1 && table.book().empty()) {
    for (size_t first = 0; first < ids.size(); first += most) {
      std::vector<size_t> positions(std::min(most, ids.size() - first));
      std::iota(positions.begin(), positions.end(), first);
      pieces.push_back({0, std::move(positions)});
    }
    return pieces;
  }
  std::vector<size_t> open(servers_, SIZE_MAX);
  for (size_t i = 0; i < ids.size(); ++i) {
    const uint32_t server = server_of(table, ids[i]);
    if (open[server] == SIZE_MAX || pieces[open[server]].positions.size() == most) {
      open[server] = pieces.size();
      pieces.push_back({server, {}});
      pieces.back().positions.reserve(std::min(most, ids.size() / servers_));
    }
    pieces[open[server]].positions.push_back(i);
  }
  return pieces;
}

}  // namespace troupe
