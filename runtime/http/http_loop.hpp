#pragma once

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>

#include "runtime/http/http_workers.hpp"

namespace troupe {

/// A thread that holds connections. It alternates between their reading and writing, and the small
/// requests that they have brought, and gives each about a millisecond. So it sees every request
/// soon after it has come, however many wait, and can refuse it or answer a health check at once.
/// A small request never changes threads.
class HttpLoop {
 public:
  HttpLoop(HttpShared& shared, HttpWorkers& workers);
  ~HttpLoop();

  // Any thread may call the methods of this group.
  void post(std::function<void()> task);
  bool is_own_thread() const;
  /// Accepts one connection for this loop, on the caller's thread.
  asio::error_code accept_from(asio::ip::tcp::acceptor& acceptor);
  /// Whether so many sockets are on their way to this loop that it should be given no more.
  bool is_behind() const;
  /// Makes the thread end once it has no connections, or after `HttpLimits::stop_time`.
  void begin_stop();
  void join();

  // The remaining methods are for the loop's own thread.
  bool is_stopping() const { return stop_began_.has_value(); }
  /// Sees to it that a complete request is answered or refused.
  void handle(const std::shared_ptr<HttpConnection>& connection, const HttpRequest& request);
  /// A busy connection has a request in progress, and is never closed to make room.
  void note_busy(HttpConnection& connection) { move_to(busy_, connection); }
  void note_waiting(HttpConnection& connection) { move_to(waiting_, connection); }
  /// Lets go of a connection that has closed.
  void forget(HttpConnection& connection);
  /// Closes the connection that has waited longest for a request. Returns false if none waits.
  bool make_room() { return close_first(waiting_); }

 private:
  void run();
  void exchange_bytes();
  void answer_small_requests();
  /// Takes the oldest waiting requests, as many as make one small body together.
  void take_group();
  void answer_group();
  void check_times(Time now);
  void admit(asio::ip::tcp::socket socket);
  void move_to(HttpConnection::List& list, HttpConnection& connection);
  static bool close_first(HttpConnection::List& list);
  bool has_finished() const;

  HttpShared& shared_;
  const HttpLimits& limits_;
  HttpWorkers& workers_;
  HttpHandler handler_;
  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> work_{io_.get_executor()};
  /// Every open connection is in one of these three lists, and the oldest comes first.
  HttpConnection::List waiting_;
  HttpConnection::List busy_;
  HttpConnection::List surplus_;
  TurnQueue<std::shared_ptr<HttpConnection>> turns_;
  /// The requests that are being answered, and their connections.
  std::vector<HttpTurn> group_;
  std::vector<std::shared_ptr<HttpConnection>> group_connections_;
  std::atomic<size_t> arriving_ = 0;
  Time next_check_;
  std::optional<Time> stop_began_;
  std::thread thread_;
};

}  // namespace troupe
