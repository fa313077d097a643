#pragma once

#include <condition_variable>
#include <span>
#include <thread>

#include "runtime/clients/wait_limit.hpp"
#include "runtime/kv/kv_connection.hpp"
#include "runtime/kv/kv_placement.hpp"

namespace troupe {

/// Carries out a key-value client's pulls and pushes. It splits each among the servers, puts the
/// replies together, and limits the bytes in flight. The transport must be destroyed before this
/// object is. Thread-safe.
class KvCalls {
 public:
  static constexpr size_t kMaxBytesInFlight = size_t{64} << 20;
  enum class Push { kBlocking, kAsync, kInitial };

  KvCalls(Transport& transport, const Address& master, const pb::KvServers& servers,
          WaitLimit wait_limit);

  const KvPlacement& placement() const { return placement_; }
  /// Returns the connection to each server, in order of rank.
  const std::vector<std::shared_ptr<KvConnection>>& connections() const { return connections_; }
  /// Waits for every server to answer, and returns the machines that are on this host.
  std::vector<uint32_t> greet();

  std::future<std::vector<float>> pull(const pb::KvTableSpec& table, std::span<const uint64_t> ids);
  std::future<void> push(const pb::KvTableSpec& table, std::span<const uint64_t> ids,
                         std::span<const float> values, Push kind,
                         std::optional<uint64_t> name = {});
  /// Waits until no request is in flight. If asynchronous pushes have failed since the last call,
  /// it throws the first of those failures.
  void drain();

  /// Returns the result once it is ready. For the first half millisecond the caller only yields,
  /// because waking an idle core can take a tenth of a whole call.
  template <class Result>
  Result await(std::future<Result> result) const {
    using namespace std::chrono_literals;
    const auto end = std::chrono::steady_clock::now() + 500us;
    while (result.wait_for(0s) != std::future_status::ready &&
           std::chrono::steady_clock::now() < end)
      std::this_thread::yield();
    if (!wait_limit_.until_ready(result)) time_out();
    return result.get();
  }

 private:
  /// Sends a request once there is room for it. `done` gets the reply, and `fail` gets any Error
  /// that `done` throws.
  void send(uint32_t server, KvConnection::Request request, size_t bytes, Link::Handler done,
            std::function<void(const Error&)> fail);
  void await_room(std::unique_lock<std::mutex>& lock, size_t most_in_flight);
  [[noreturn]] void time_out() const;

  pb::KvServers servers_;
  KvPlacement placement_;
  WaitLimit wait_limit_;
  /// The link that each of `connections_` started with, which `greet` uses.
  std::vector<std::shared_ptr<Link>> links_;
  std::vector<std::shared_ptr<KvConnection>> connections_;
  std::mutex mutex_;
  std::condition_variable room_;
  size_t bytes_in_flight_ = 0;
  std::optional<Error> lost_push_;
};

}  // namespace troupe
