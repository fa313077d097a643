#pragma once

#include <condition_variable>
#include <thread>

#include "runtime/http/http_connection.hpp"
#include "runtime/http/turn_queue.hpp"

namespace troupe {

/// The threads that answer large requests, so that those do not hold up a loop. Thread-safe.
class HttpWorkers {
 public:
  explicit HttpWorkers(const HttpSettings& settings);

  /// Queues the connection's request, or refuses it.
  void take(const std::shared_ptr<HttpConnection>& connection);
  /// Refuses the requests that have waited too long.
  void refuse_overdue();
  /// Waits for the handlers that are running, and drops the requests that wait.
  void stop();

 private:
  void work(const std::stop_token& stop, const HttpHandler& handler);

  std::mutex mutex_;
  std::condition_variable_any arrived_;
  TurnQueue<std::shared_ptr<HttpConnection>> turns_;
  std::vector<std::jthread> threads_;
};

}  // namespace troupe
