#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "messages/graph.pb.h"
#include "runtime/base/error.hpp"
#include "runtime/net/security.hpp"

namespace troupe {

struct KvOptions {
  /// Set exactly one of `master`, which is the master's HOST:PORT, and `ip_config`, which is the
  /// path of DGL's ip_config.txt.
  std::string master = {};
  std::string ip_config = {};
  /// The number of clients in this client's group, which share ids and barriers. If it is 0, the
  /// number of `client` lines in `ip_config` is used, or 1 if there are none.
  uint32_t clients = 0;
  /// The machine that this client belongs to. By default it is one whose servers are on this host.
  std::optional<uint32_t> machine = {};
  Security security = {};
  /// The longest that a call waits for servers or for the other clients.
  std::chrono::seconds timeout{600};
  /// If `check` is set, a waiting call runs it ten times a second. It may throw to end the call.
  std::function<void()> check = {};
};

struct KvTable {
  std::string name;
  uint32_t width = 1;
  /// What a push does to a row: "assign", "add", the name of an optimiser, or the name of a custom
  /// rule that the servers were given.
  std::string rule = "assign";
  /// The optimiser's settings, if `rule` names an optimiser.
  pb::Optimizer settings = {};
  /// A row that has never been written has random values, uniform in +-`init_range`.
  float init_range = 0;
  /// The number of extra floats after each row. They start at 0, and only a custom rule sees them.
  uint32_t state = 0;
  /// The partition book, which gives the machine of each id from 0. With no book, any id is
  /// allowed, and is placed by its hash.
  std::vector<uint32_t> book = {};
};

/// A client of the key-value store, which keeps rows of floats by table and id on a cluster's
/// shards. A client reads its own writes, even those that it has not waited for. Every failure is
/// thrown as an Error. Thread-safe.
class KvClient {
 public:
  using Ids = std::span<const uint64_t>;
  using Values = std::span<const float>;

  /// Connects, and returns once all the servers and all the clients of the group have joined.
  explicit KvClient(const KvOptions& options);
  KvClient(const KvClient&) = delete;
  KvClient& operator=(const KvClient&) = delete;
  /// Waits for the client's pushes to finish.
  ~KvClient();

  /// Returns this client's id in its group. Ids count from 0, and those of one machine's clients
  /// are consecutive.
  uint32_t id() const;
  /// Returns this client's machine. Returns nothing if the options named none and no server is on
  /// this host.
  std::optional<uint32_t> machine() const;
  uint32_t machines() const;

  /// Creates a table. Any number of clients may create the same table, if they describe it
  /// identically.
  void create(const KvTable& table);
  /// Returns a table's width. Throws if there is no such table.
  uint32_t width(const std::string& table);
  /// Overwrites rows with initial data, whatever the table's rule is. Id i gets row
  /// `global_to_local[i]` of `rows`, or row i if there is no map. With `machine`, only the ids that
  /// the book puts on that machine are set.
  void init_data(const std::string& table, Values rows, std::optional<uint32_t> machine = {},
                 std::span<const int64_t> global_to_local = {});
  /// Overwrites the rows of `ids`, whatever the table's rule is. `values` has one row for each id.
  void assign(const std::string& table, Ids ids, Values values);

  /// Returns a row for each id, in the order of `ids`.
  std::vector<float> pull(const std::string& table, Ids ids);
  void push(const std::string& table, Ids ids, Values values);
  /// Pushes under a name. A push of one name is applied only once, however often and by whichever
  /// clients it is made, so work that is redone after a crash can safely push again. A server
  /// remembers about the last million names.
  void push_once(const std::string& name, const std::string& table, Ids ids, Values values);
  /// `pull_async` and `push_async` copy their arguments. They block only while 64 MiB are already
  /// in flight.
  std::future<std::vector<float>> pull_async(const std::string& table, Ids ids);
  std::future<void> push_async(const std::string& table, Ids ids, Values values);
  /// Waits for all asynchronous calls. Throws if a `push_async` has failed since the last `flush`
  /// or `barrier`.
  void flush();

  /// Returns once every client of the group has called `barrier`, and all their pushes are applied.
  /// Throws if a client is gone, or if a `push_async` of this client has failed since the last
  /// `flush` or `barrier`.
  void barrier();
  /// Stops every node of the cluster.
  void shut_down();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
