#include "runtime/http/http_loop.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <asio/post.hpp>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

constexpr std::chrono::milliseconds kLoopSlice{1};
constexpr std::chrono::milliseconds kTimeBetweenSweeps{100};
/// When the server stops, an idle connection stays open this long, in case a request is on its way.
constexpr std::chrono::milliseconds kIdleTimeAtStop{100};
constexpr size_t kMostArrivingSockets = 64;
constexpr size_t kMostInGroup = 64;
constexpr size_t kMostSurplusConnections = 64;

thread_local const HttpLoop* loop_of_thread = nullptr;

HttpCost cost_of_request(const HttpSettings& settings, const HttpRequest& request) {
  if (settings.cost_of) return settings.cost_of(request);
  return request.body.size() > settings.limits.small_body_bytes ? HttpCost::kLarge
                                                                : HttpCost::kSmall;
}

}  // namespace

HttpLoop::HttpLoop(HttpShared& shared, HttpWorkers& workers)
    : shared_(shared),
      limits_(shared.settings.limits),
      workers_(workers),
      handler_(shared.settings.make_handler()),
      turns_(limits_.connections, limits_.wait_time),
      thread_([this] { run(); }) {}

HttpLoop::~HttpLoop() {
  begin_stop();
  join();
}

void HttpLoop::post(std::function<void()> task) { asio::post(io_, std::move(task)); }

bool HttpLoop::is_own_thread() const { return loop_of_thread == this; }

asio::error_code HttpLoop::accept_from(asio::ip::tcp::acceptor& acceptor) {
  asio::error_code error;
  asio::ip::tcp::socket socket(io_);
  acceptor.accept(socket, error);
  if (error) return error;
  // A pipe command that inherited the socket would keep the connection open.
  ::fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
  ++arriving_;
  asio::post(io_, [this, socket = std::move(socket)]() mutable {
    --arriving_;
    admit(std::move(socket));
  });
  return {};
}

bool HttpLoop::is_behind() const { return arriving_ >= kMostArrivingSockets; }

void HttpLoop::begin_stop() {
  post([this] { stop_began_ = stop_began_.value_or(std::chrono::steady_clock::now()); });
}

void HttpLoop::join() {
  if (thread_.joinable()) thread_.join();
}

void HttpLoop::run() {
  loop_of_thread = this;
  // Then no connection is lost between the queue and the group for want of memory.
  group_connections_.reserve(kMostInGroup);
  while (!has_finished()) {
    try {
      exchange_bytes();
      if (const Time now = std::chrono::steady_clock::now(); now >= next_check_) check_times(now);
      answer_small_requests();
    } catch (const std::exception& exception) {
      spdlog::error("an HTTP connection failed: {}", explain(exception));
    }
  }
  for (HttpConnection::List* list : {&waiting_, &busy_, &surplus_}) {
    while (!list->empty()) close_first(*list);
  }
}

bool HttpLoop::has_finished() const {
  if (!stop_began_) return false;
  return (waiting_.empty() && busy_.empty() && surplus_.empty()) ||
         std::chrono::steady_clock::now() > *stop_began_ + limits_.stop_time;
}

void HttpLoop::exchange_bytes() {
  if (turns_.empty()) io_.run_one_until(next_check_);
  const Time end = std::chrono::steady_clock::now() + kLoopSlice;
  while (io_.poll_one() > 0) {
    if (std::chrono::steady_clock::now() > end) return;
  }
}

void HttpLoop::answer_small_requests() {
  Time now = std::chrono::steady_clock::now();
  for (const Time end = now + kLoopSlice; !turns_.empty() && now <= end;
       now = std::chrono::steady_clock::now()) {
    try {
      if (turns_.has_overdue(now)) {
        group_connections_.push_back(turns_.pop());
        group_connections_[0]->refuse(HttpFault::kOverload);
      } else {
        take_group();
        answer_group();
      }
    } catch (const std::exception&) {
      // A connection has no deadline while it waits for its answer.
      for (const auto& connection : group_connections_) connection->close();
      group_connections_.clear();
      throw;
    }
    group_connections_.clear();
  }
}

void HttpLoop::take_group() {
  const size_t most = shared_.settings.answer_together ? kMostInGroup : 1;
  group_.clear();
  for (size_t bytes = 0; !turns_.empty() && group_.size() < most;) {
    const HttpRequest& request = turns_.front()->request();
    bytes += request.body.size();
    if (!group_.empty() && bytes > limits_.small_body_bytes) return;
    group_.push_back({&request});
    group_connections_.push_back(turns_.pop());
  }
}

void HttpLoop::answer_group() {
  if (group_.size() > 1) shared_.settings.answer_together(group_);
  for (size_t i = 0; i < group_.size(); ++i) {
    std::optional<HttpResponse>& response = group_[i].response;
    response ? group_connections_[i]->send(std::move(*response))
             : group_connections_[i]->answer_with(handler_);
  }
}

void HttpLoop::check_times(Time now) {
  next_check_ = now + kTimeBetweenSweeps;
  workers_.refuse_overdue();
  const bool closes_idle = stop_began_ && now >= *stop_began_ + kIdleTimeAtStop;
  for (HttpConnection::List* list : {&waiting_, &busy_, &surplus_}) {
    for (auto next = list->begin(); next != list->end();) {
      const std::shared_ptr<HttpConnection> connection = *next++;
      closes_idle && connection->is_idle() ? connection->close() : connection->check_time(now);
    }
  }
}

void HttpLoop::admit(asio::ip::tcp::socket socket) {
  if (waiting_.size() >= limits_.waiting_connections) make_room();
  const bool is_surplus = shared_.open_connections >= limits_.connections && !make_room();
  if (is_surplus && surplus_.size() == kMostSurplusConnections) close_first(surplus_);
  const auto connection =
      std::make_shared<HttpConnection>(*this, shared_, std::move(socket), is_surplus);
  HttpConnection::List& list = is_surplus ? surplus_ : waiting_;
  connection->place = {&list, list.insert(list.end(), connection)};
  if (!is_surplus) ++shared_.open_connections;
  connection->start();
}

void HttpLoop::handle(const std::shared_ptr<HttpConnection>& connection,
                      const HttpRequest& request) {
  const HttpCost cost = cost_of_request(shared_.settings, request);
  note_busy(*connection);
  if (cost == HttpCost::kTrivial) return connection->answer_with(handler_);
  if (connection->is_surplus()) return connection->refuse(HttpFault::kConnections);
  if (cost == HttpCost::kLarge) return workers_.take(connection);
  if (!turns_.push(connection, std::chrono::steady_clock::now()))
    connection->refuse(HttpFault::kOverload);
}

void HttpLoop::move_to(HttpConnection::List& list, HttpConnection& connection) {
  if (connection.is_surplus()) return;
  list.splice(list.end(), *connection.place.list, connection.place.entry);
  connection.place.list = &list;
}

void HttpLoop::forget(HttpConnection& connection) {
  if (!connection.is_surplus()) --shared_.open_connections;
  std::exchange(connection.place.list, nullptr)->erase(connection.place.entry);
}

bool HttpLoop::close_first(HttpConnection::List& list) {
  if (list.empty()) return false;
  // This copy keeps the connection alive while it leaves the list.
  std::shared_ptr(list.front())->close();
  return true;
}

}  // namespace troupe
