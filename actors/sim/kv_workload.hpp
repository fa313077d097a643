#pragma once

#include "actors/sim/simulation.hpp"
#include "runtime/kv/kv_connection.hpp"

namespace troupe {

/// A key-value client that adds 1 to a new row with each push, and then reads all rows back. An
/// acknowledged push must have been applied exactly once, and a refused push at most once.
class KvWorkload : public std::enable_shared_from_this<KvWorkload> {
 public:
  KvWorkload(Simulation& simulation, Address master)
      : simulation_(simulation), master_(std::move(master)) {}

  Program client();
  bool is_done() const { return !connections_.empty() && checked_ == connections_.size(); }

 private:
  /// Sends `request` to the master again and again until it is answered, and then calls `then`.
  template <class Reply>
  void ask_master(const WireMessage& request, std::function<void(const Reply&)> then);
  void create_table();
  void reconnect_all();
  void push();
  void read_back(size_t server);

  Simulation& simulation_;
  Address master_;
  std::optional<Machine> machine_;
  uint64_t generation_ = 0;
  std::vector<std::shared_ptr<KvConnection>> connections_;
  /// Whether the push to each row was acknowledged. Row i is on server i modulo the number of
  /// servers.
  std::vector<bool> acknowledged_;
  size_t answered_ = 0;
  size_t checked_ = 0;
};

}  // namespace troupe
