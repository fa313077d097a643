#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "messages/kv.pb.h"
#include "runtime/host/clock.hpp"

namespace troupe {

/// Groups the key-value clients that work together. Clients that ask for a group of the same size
/// are put together in the order in which they arrive. A full group gives its clients their ids,
/// and runs their barriers. Not thread-safe.
class KvGroups {
 public:
  using Client = uint64_t;
  static constexpr uint32_t kMaxClients = 65536;

  /// The answer to a `join` or a `wait`. Each such call gets one, unless its client leaves first.
  struct Answer {
    Client client;
    pb::KvSeat seat;
    std::optional<std::string> refusal;
  };

  void join(Client client, const pb::KvJoin& request, Time now);
  /// Makes the client wait at its group's barrier, for up to `wait_limit`.
  void wait(Client client, Seconds wait_limit, Time now);
  /// Removes a client. If its group was full, the group's barriers fail from now on.
  void leave(Client client, const std::string& reason);
  /// Refuses the clients that have waited past their deadline.
  void expire(Time now);

  std::vector<Answer> take_answers() { return std::exchange(answers_, {}); }

 private:
  struct Seat {
    Client client;
    pb::KvJoin request;
    pb::KvSeat place = {};
    /// When the client's wait runs out. It is set only while the client is waiting.
    std::optional<Time> deadline = {};
  };
  struct Group {
    /// The group's clients. Once the group is full, they are in order of id.
    std::vector<Seat> seats;
    size_t waiting = 0;
    std::optional<std::string> broken;

    bool is_whole() const { return seats.size() == seats[0].request.clients(); }
  };

  static void give_ids(Group& group);
  static std::string who_is_late(const Group& group);
  void answer_all(Group& group, const std::optional<std::string>& refusal);

  /// The groups that are not full yet, keyed by the size that their clients asked for.
  std::map<uint32_t, std::shared_ptr<Group>> forming_;
  std::map<Client, std::shared_ptr<Group>> groups_;
  std::vector<Answer> answers_;
};

}  // namespace troupe
