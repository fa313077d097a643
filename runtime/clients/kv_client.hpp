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
  /// Give one of these: the master's HOST:PORT, or the path of DGL's ip_config.txt.
  std::string master = {};
  std::string ip_config = {};
  /// How many clients share ids and barriers. If 0: the file's `client` lines, or else 1.
  uint32_t clients = 0;
  /// By default a machine whose servers are on this host.
  std::optional<uint32_t> machine = {};
  Security security = {};
  /// The longest that a call waits for servers or for the other clients.
  std::chrono::seconds timeout{600};
  /// If set, a call that waits calls it ten times a second. What it throws ends the call.
  std::function<void()> check = {};
};

struct KvTable {
  std::string name;
  uint32_t width = 1;
  /// "assign", "add", an optimiser's name, or one that the servers were given.
  std::string rule = "assign";
  /// An optimiser's settings.
  pb::Optimizer settings = {};
  /// A row that nobody has written is uniform in +-init_range.
  float init_range = 0;
  /// Floats after each row, from 0, that only a rule of your own sees.
  uint32_t state = 0;
  /// For each id from 0, its machine. With no book any id is allowed, and goes by its hash.
  std::vector<uint32_t> book = {};
};

/// Rows of floats by table and id, on a cluster's shards. A client reads its own writes, also those
/// that it has not waited for. Every failure is thrown as an Error. Thread-safe.
class KvClient {
 public:
  using Ids = std::span<const uint64_t>;
  using Values = std::span<const float>;

  /// Returns when all servers and all clients are there.
  explicit KvClient(const KvOptions& options);
  KvClient(const KvClient&) = delete;
  KvClient& operator=(const KvClient&) = delete;
  /// Waits for its pushes.
  ~KvClient();

  /// From 0. One machine's clients are consecutive.
  uint32_t id() const;
  /// Empty if no server is on this host.
  std::optional<uint32_t> machine() const;
  uint32_t machines() const;

  /// Any number of clients may create the same table.
  void create(const KvTable& table);
  /// Throws if there is no such table.
  uint32_t width(const std::string& table);
  /// Sets rows whatever the rule. Id i gets row `global_to_local[i]`, or with no map row i. With
  /// `machine`, only the ids that the book puts there are set.
  void init_data(const std::string& table, Values rows, std::optional<uint32_t> machine = {},
                 std::span<const int64_t> global_to_local = {});
  /// The same for any ids, with a row for each.
  void assign(const std::string& table, Ids ids, Values values);

  /// A row for each id, in the order asked.
  std::vector<float> pull(const std::string& table, Ids ids);
  void push(const std::string& table, Ids ids, Values values);
  /// A push that is applied once, however often and by whichever clients it is made, so work that
  /// is done again may make it again. A server remembers its last million names.
  void push_once(const std::string& name, const std::string& table, Ids ids, Values values);
  /// These copy their arguments, and block only while 64 MiB are in flight.
  std::future<std::vector<float>> pull_async(const std::string& table, Ids ids);
  std::future<void> push_async(const std::string& table, Ids ids, Values values);
  /// Waits for those. Throws if a `push_async` has failed since the last call, or barrier.
  void flush();

  /// Returns when every client has come here, with all their pushes applied. Throws if one is gone,
  /// or if a `push_async` of this client has failed since the last barrier.
  void barrier();
  /// Stops every node of the cluster.
  void shut_down();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
