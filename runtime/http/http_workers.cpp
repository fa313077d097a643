#include "runtime/http/http_workers.hpp"

namespace troupe {

HttpWorkers::HttpWorkers(const HttpSettings& settings)
    : turns_(settings.limits.waiting_requests, settings.limits.wait_time),
      threads_(std::max<size_t>(settings.workers, 1)) {
  for (std::jthread& thread : threads_) {
    thread = std::jthread([this, handler = settings.make_handler()](const std::stop_token& stop) {
      work(stop, handler);
    });
  }
}

void HttpWorkers::take(const std::shared_ptr<HttpConnection>& connection) {
  std::unique_lock lock(mutex_);
  const bool is_queued = turns_.push(connection, std::chrono::steady_clock::now());
  lock.unlock();
  is_queued ? arrived_.notify_one() : connection->refuse(HttpFault::kOverload);
}

void HttpWorkers::refuse_overdue() {
  const std::scoped_lock lock(mutex_);
  while (turns_.has_overdue(std::chrono::steady_clock::now()))
    turns_.pop()->refuse(HttpFault::kOverload);
}

void HttpWorkers::stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  while (!turns_.empty()) turns_.pop();
}

void HttpWorkers::work(const std::stop_token& stop, const HttpHandler& handler) {
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait(lock, stop, [this] { return !turns_.empty(); })) return;
    const std::shared_ptr<HttpConnection> connection = turns_.pop();
    lock.unlock();
    connection->answer_with(handler);
  }
}

}  // namespace troupe
