#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "messages/kv.pb.h"
#include "runtime/host/clock.hpp"

namespace troupe {

/// Key-value clients that work together. Those who name the same number of clients form a group as
/// they come; it then gives them their ids and holds their barriers. Not thread-safe.
class KvGroups {
 public:
  using Client = uint64_t;
  static constexpr uint32_t kMaxClients = 65536;

  /// Each `join` and `wait` gets one, unless its client leaves first.
  struct Answer {
    Client client;
    pb::KvSeat seat;
    std::optional<std::string> refusal;
  };

  void join(Client client, const pb::KvJoin& request, Time now);
  /// At the barrier.
  void wait(Client client, Seconds wait_limit, Time now);
  /// Fails its group's barriers from now on.
  void leave(Client client, const std::string& reason);
  /// Refuses those who have waited too long.
  void expire(Time now);

  std::vector<Answer> take_answers() { return std::exchange(answers_, {}); }

 private:
  struct Seat {
    Client client;
    pb::KvJoin request;
    pb::KvSeat place = {};
    /// Set while it waits.
    std::optional<Time> deadline = {};
  };
  struct Group {
    /// By id, once all are there.
    std::vector<Seat> seats;
    size_t waiting = 0;
    std::optional<std::string> broken;

    bool is_whole() const { return seats.size() == seats[0].request.clients(); }
  };

  static void give_ids(Group& group);
  static std::string who_is_late(const Group& group);
  void answer_all(Group& group, const std::optional<std::string>& refusal);

  /// By their number of clients.
  std::map<uint32_t, std::shared_ptr<Group>> forming_;
  std::map<Client, std::shared_ptr<Group>> groups_;
  std::vector<Answer> answers_;
};

}  // namespace troupe
