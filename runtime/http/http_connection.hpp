#pragma once

#include <asio/ip/tcp.hpp>
#include <asio/ssl/stream.hpp>
#include <list>

#include "runtime/host/clock.hpp"
#include "runtime/http/request_reader.hpp"

namespace troupe {

class HttpLoop;

/// What all the threads of one server share.
struct HttpShared {
  explicit HttpShared(HttpSettings given) : settings(std::move(given)) {}

  HttpSettings settings;
  std::optional<asio::ssl::context> tls;
  HttpRefusals refusals{settings.limits};
  std::atomic<size_t> open_connections = 0;
  /// The bytes of all the large bodies in memory.
  std::atomic<size_t> body_bytes = 0;
};

/// One client's connection. It reads a request, hands it to its loop, writes the answer, and only
/// then reads on. Only its loop's thread may call it, except where a method says otherwise.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  using List = std::list<std::shared_ptr<HttpConnection>>;

  /// Where the loop keeps this connection. `list` is null once the connection is closed.
  struct Place {
    List* list = nullptr;
    List::iterator entry = {};
  };

  /// A surplus connection is one beyond the limit. It gets one answer, which is a 503 unless the
  /// request is trivial.
  HttpConnection(HttpLoop& loop, HttpShared& shared, asio::ip::tcp::socket socket, bool is_surplus);
  ~HttpConnection() { hold_body_bytes(0); }

  void start();
  /// Has `handler` answer the complete request, and sends the answer. Any thread may call this.
  void answer_with(const HttpHandler& handler);
  /// The complete request. It is valid until its answer is sent.
  const HttpRequest& request() { return reader_.request(); }
  void send(HttpResponse response);
  /// Answers the complete request with an error. Any thread may call this.
  void refuse(HttpFault fault);
  /// Ends the connection if the client has taken too long.
  void check_time(Time now);
  /// Whether the client has sent no byte of a request that is still to be answered.
  bool is_idle() const { return stage_ == Stage::kNew || stage_ == Stage::kIdle; }
  bool is_surplus() const { return is_surplus_; }
  void close();

  Place place;

 private:
  enum class Stage { kNew, kIdle, kHead, kBody, kHandling, kWriting, kClosing, kClosed };
  using Step = void (HttpConnection::*)();

  void enter(Stage stage, Time::duration time);
  void read();
  void parse();
  void read_body();
  /// Answers a request that cannot be read to its end, and then closes the connection.
  void give_up(HttpFault fault);
  void send_from_any_thread(HttpResponse response);
  /// Writes the two texts, which must stay as they are until `then` is called.
  void write(std::string_view head, std::string_view body, Step then);
  void finish_answer();
  void hang_up();
  void discard_input();
  /// Sets this connection's part of `HttpShared::body_bytes`. Returns false if there is no room.
  bool hold_body_bytes(size_t bytes);

  HttpLoop& loop_;
  HttpShared& shared_;
  const HttpLimits& limits_;
  asio::ip::tcp::socket socket_;
  std::optional<asio::ssl::stream<asio::ip::tcp::socket&>> tls_;
  RequestReader reader_;
  Stage stage_ = Stage::kNew;
  Time deadline_;
  std::string head_;
  std::string body_;
  size_t held_bytes_ = 0;
  bool is_surplus_;
  bool is_last_answer_ = false;
  /// Whether the client may still be sending a request that has been refused.
  bool has_given_up_ = false;
  bool is_reading_ = false;
  bool is_writing_ = false;
};

}  // namespace troupe
