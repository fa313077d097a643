#pragma once

#include <atomic>
#include <mutex>
#include <variant>

#include "actors/core/worker.hpp"
#include "runtime/params/remote/shard_server.hpp"

namespace troupe {

using ShardAnswer = std::variant<ShardReply, Refusal>;

/// The threads that serve a shard's requests. A request goes from the thread that has received it
/// to the least busy of them, which also sends the answer. The shard's actor only says which epoch
/// is served, and when requests must wait. Thread-safe.
///
/// The queues are bounded, because each slot of a trainer waits for an answer before it asks again.
class ShardThreads {
 public:
  using Answer = std::function<void(ShardAnswer)>;
  /// Is told that a request of an epoch has failed. A trainer that is refused would only ask again,
  /// so the job has to fail.
  using OnFailure = std::function<void(uint64_t epoch, const std::string& message)>;
  /// Runs on one of the threads, and must not throw. It gets null if its epoch is not being served.
  using Work = std::function<void(ShardServer*)>;

  explicit ShardThreads(OnFailure on_failure) : on_failure_(std::move(on_failure)) {}

  void add(Worker worker);
  std::vector<Worker> workers() const;

  /// Serves the requests of `epoch` from `store`, and no others. With a null store, it serves none.
  /// Either way it ends a `hold`.
  void open(uint64_t epoch, const std::shared_ptr<ParameterStore>& store);
  /// Holds new requests back until `release`. Those that came before are still served.
  void hold();
  void release();

  void run(uint64_t epoch, Work work);
  /// Calls `answer` once, on any thread, and perhaps before it returns.
  void serve(ShardRequest request, Answer answer);

  bool is_holding() const;
  size_t requests() const;

 private:
  struct Thread {
    Worker worker;
    std::shared_ptr<ShardServer> server = {};
    std::shared_ptr<std::atomic<size_t>> requests = std::make_shared<std::atomic<size_t>>();
  };

  mutable std::mutex mutex_;
  OnFailure on_failure_;
  std::vector<Thread> threads_;
  /// The epoch that is being served, if there is one.
  std::optional<uint64_t> epoch_;
  bool holding_ = false;
  std::vector<std::pair<uint64_t, Work>> held_back_;
};

/// Passes a request to a node's shard, or refuses it if the node has none.
void serve_on(const std::weak_ptr<ShardThreads>& shard, ShardRequest request,
              ShardThreads::Answer answer);

}  // namespace troupe
