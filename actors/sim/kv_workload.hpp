#pragma once

#include "actors/sim/simulation.hpp"
#include "runtime/kv/kv_connection.hpp"

namespace troupe {

/// A key-value client that adds 1 to a new row with each push, and then reads them all. A push that
/// was acknowledged must be there once, and one that was refused at most once.
class KvWorkload : public std::enable_shared_from_this<KvWorkload> {
 public:
  KvWorkload(Simulation& simulation, Address master)
      : simulation_(simulation), master_(std::move(master)) {}

  Program client();
  bool is_done() const { return !lines_.empty() && checked_ == lines_.size(); }

 private:
  /// Asks the master until it has an answer.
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
  std::vector<std::shared_ptr<KvConnection>> lines_;
  /// Row i is on server i modulo their number.
  std::vector<bool> acknowledged_;
  size_t answered_ = 0;
  size_t checked_ = 0;
};

}  // namespace troupe
