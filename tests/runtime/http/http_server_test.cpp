#include "runtime/http/http_server.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <atomic>
#include <deque>
#include <thread>

#include "runtime/host/descriptor.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// A client that sends whatever bytes a test gives it.
class RawHttpClient {
 public:
  explicit RawHttpClient(uint16_t port, const std::string& bytes = "")
      : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const timeval patience{60, 0};
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in to{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    is_connected = ::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to) == 0;
    send(bytes);
  }

  void send(const std::string& bytes) const {
    ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  /// Returns the next answer, with its head. It is shorter if the connection ends first.
  std::string answer() const {
    std::string text;
    while (!text.ends_with("\r\n\r\n")) {
      if (!receive(text, 1)) return text;
    }
    const size_t length = text.find("Content-Length: ");
    if (length != std::string::npos) receive(text, std::stoul(text.substr(length + 16)));
    return text;
  }

  /// Whether the server closes the connection without sending anything more.
  bool is_closed() const {
    char byte = 0;
    return ::recv(socket_.get(), &byte, 1, 0) == 0;
  }

  bool is_connected = false;

 private:
  bool receive(std::string& text, size_t bytes) const {
    if (bytes == 0) return true;
    std::string more(bytes, '\0');
    const ssize_t count = ::recv(socket_.get(), more.data(), bytes, MSG_WAITALL);
    if (count > 0) text.append(more, 0, static_cast<size_t>(count));
    return count > 0;
  }

  Descriptor socket_;
};

std::string http_get(const std::string& path) { return "GET " + path + " HTTP/1.1\r\n\r\n"; }

std::string http_post_head(size_t bytes, const std::string& headers = "") {
  return fmt::format("POST /echo HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n", headers, bytes);
}

/// A server on loopback. It echoes a request's path and body, and a few paths do more.
struct EchoServer : Workspace {
  static constexpr size_t kHugeBytes = 32 << 20;
  static constexpr std::chrono::milliseconds kShort{200};
  static constexpr std::chrono::hours kNever{1};

  EchoServer() {
    limits.head_time = limits.body_time = limits.write_time = kNever;
    limits.idle_time = limits.wait_time = limits.stop_time = kNever;
  }
  ~EchoServer() {
    is_holding = false;
    server.reset();
  }

  void start() {
    settings.make_handler = [this] { return std::bind_front(&EchoServer::answer, this); };
    settings.cost_of = [](const HttpRequest& request) {
      if (request.path == "/health") return HttpCost::kTrivial;
      return request.path == "/hold" ? HttpCost::kLarge : HttpCost::kSmall;
    };
    server = std::make_unique<HttpServer>(settings);
    port = server->port();
  }

  HttpResponse answer(const HttpRequest& request) {
    if (request.path == "/throw") throw Error("a secret");
    if (request.path == "/huge") return {.body = std::string(kHugeBytes, 'x')};
    if (request.path == "/who") return {.body = request.has_certificate ? "friend" : "stranger"};
    if (request.path == "/slow") std::this_thread::sleep_for(kShort / 4);
    // The first of these occupies a worker, and the second the thread that holds the connections.
    if (request.path == "/hold" || request.path == "/block") {
      ++held;
      eventually([this] { return !is_holding; });
    }
    return {.body = request.path + " " + request.body};
  }

  std::string ask(const std::string& bytes) const { return RawHttpClient(port, bytes).answer(); }

  /// Returns a client whose request occupies the only worker until `is_holding` is cleared.
  RawHttpClient hold_worker() {
    RawHttpClient client(port, http_get("/hold"));
    REQUIRE(eventually([this] { return held == 1; }));
    return client;
  }

  /// Returns a client whose head the server has read, and which has yet to send its body.
  RawHttpClient begin_post(size_t bytes) const {
    RawHttpClient client(port, http_post_head(bytes, "Expect: 100-continue\r\n"));
    REQUIRE(client.answer() == "HTTP/1.1 100 Continue\r\n\r\n");
    return client;
  }

  uint64_t refused(std::string_view reason) const {
    const auto refusals = server->counts().refusals;
    return std::ranges::find(refusals, reason, &HttpCounts::Refusals::reason)->count;
  }

  HttpSettings settings{.address = {"127.0.0.1", 0}};
  HttpLimits& limits = settings.limits;
  std::atomic<bool> is_holding = true;
  std::atomic<int> held = 0;
  std::unique_ptr<HttpServer> server;
  uint16_t port = 0;
};

}  // namespace

TEST_CASE_FIXTURE(EchoServer, "the HTTP server serves curl's requests on one connection") {
  start();
  CHECK(output("url=" + server->url() + R"sh(
    seq 400000 >sent; how=(--noproxy '*' -fsS -w '%{num_connects} %{size_download}\n')
    curl "${how[@]}" $url/a -o small --next "${how[@]}" -I $url/a -o head \
      --next "${how[@]}" --data-binary @sent $url/b -o plain \
      --next "${how[@]}" --data-binary @sent -H 'Transfer-Encoding: chunked' $url/b -o chunked
    )sh") == "1 3\n0 0\n0 2688898\n0 2688898\n");
  CHECK(read("head") == Has{"Content-Length: 3\r\n"});
  CHECK((read("plain") == "/b " + read("sent") && read("chunked") == read("plain")));
}

TEST_CASE_FIXTURE(EchoServer, "the HTTP server answers pipelined requests in order") {
  is_holding = false;
  start();
  const RawHttpClient client(port, http_get("/hold") + http_post_head(2) + "hi" +
                                       http_get("/throw") + "GET /old HTTP/1.0\r\n\r\n");
  CHECK(client.answer().ends_with("/hold "));
  CHECK(client.answer().ends_with("/echo hi"));
  const std::string failure = client.answer();
  CHECK(failure == Has{"HTTP/1.1 500 "});
  CHECK(failure.find("secret") == std::string::npos);
  CHECK(client.answer().ends_with("/old "));
  CHECK(client.is_closed());
  CHECK(refused("internal") == 1);
}

TEST_CASE_FIXTURE(EchoServer, "the HTTP server's threads share hundreds of open connections") {
  settings.threads = 3;
  start();
  std::deque<RawHttpClient> clients;
  for (int i = 0; i < 400; ++i) clients.emplace_back(port, http_get("/" + std::to_string(i)));
  for (int i = 0; i < 400; ++i) CHECK(clients[i].answer().ends_with(fmt::format("/{} ", i)));
  CHECK(server->counts().open_connections == 400);
  clients.clear();
  CHECK(eventually([&] { return server->counts().open_connections == 0; }));
}

TEST_CASE_FIXTURE(EchoServer, "the HTTP server says why it refuses a request, and counts it") {
  limits.body_bytes = 1000;
  start();
  CHECK(ask(http_post_head(1000) + std::string(1000, 'a')) == Has{"HTTP/1.1 200 "});
  const RawHttpClient eager(port, http_post_head(1 << 20) + std::string(1 << 20, 'a'));
  CHECK(eager.answer() == Has{R"({"error":"the request's body is over the limit of 1000 bytes"})"});
  CHECK(eager.is_closed());
  CHECK(ask(http_post_head(1001, "Expect: 100-continue\r\n")) == Has{"HTTP/1.1 413 "});
  CHECK(ask(http_get("/" + std::string(20'000, 'a'))) == Has{"HTTP/1.1 431 "});
  CHECK(ask("hello\r\n\r\n") == Has{"HTTP/1.1 400 "});
  CHECK((refused("large_body") == 2 && refused("large_head") == 1 && refused("malformed") == 1));
}

TEST_CASE_FIXTURE(EchoServer, "the HTTP server drops a client that is slow at any step") {
  SUBCASE("in the head") {
    limits.head_time = kShort;
    start();
    const RawHttpClient silent(port);
    const RawHttpClient dripping(port, "GET /");
    CHECK(eventually([&] { return dripping.send("a"), refused("slow_request") == 1; }));
    CHECK(dripping.answer() == Has{"HTTP/1.1 408 "});
    CHECK(silent.is_closed());
  }
  SUBCASE("in the body") {
    limits.body_time = kShort;
    start();
    CHECK(ask(http_post_head(2) + "a") == Has{"HTTP/1.1 408 "});
  }
  SUBCASE("in taking the answer") {
    limits.write_time = kShort;
    start();
    const RawHttpClient client(port, http_get("/") + http_get("/huge"));
    CHECK(client.answer() == Has{"HTTP/1.1 200 "});
    CHECK(eventually([&] { return server->counts().open_connections == 0; }));
    CHECK(client.answer().size() < kHugeBytes);
  }
  SUBCASE("between requests") {
    limits.idle_time = kShort;
    start();
    const RawHttpClient client(port, http_get("/"));
    CHECK(client.answer() == Has{"HTTP/1.1 200 "});
    CHECK(client.is_closed());
  }
}

TEST_CASE_FIXTURE(EchoServer, "the HTTP server bounds the memory of all large bodies together") {
  limits.all_body_bytes = 100'000;
  start();
  const std::string body(60'000, 'a');
  const RawHttpClient announced = begin_post(body.size());
  CHECK(ask(http_post_head(body.size()) + body).ends_with(body));
  {
    const RawHttpClient held_body(port,
                                  "POST /hold HTTP/1.1\r\nContent-Length: 60000\r\n\r\n" + body);
    REQUIRE(eventually([&] { return held == 1; }));
    CHECK(ask(http_post_head(body.size())) == Has{"HTTP/1.1 503 "});
    announced.send(body);
    CHECK(announced.answer() == Has{"too many large bodies"});
    CHECK(ask(http_post_head(2) + "hi").ends_with("/echo hi"));
    is_holding = false;
    CHECK(held_body.answer().ends_with(body));
  }
  CHECK(ask(http_post_head(body.size()) + body).ends_with(body));
  CHECK(ask(http_get("/huge")) == Has{"HTTP/1.1 503 "});
  CHECK(refused("memory") == 3);
}

TEST_CASE_FIXTURE(EchoServer, "a full HTTP server closes an idle connection, or else refuses") {
  limits.connections = 2;
  start();
  const RawHttpClient idle(port);
  const RawHttpClient first = begin_post(2);
  const RawHttpClient second = begin_post(2);
  CHECK(idle.is_closed());
  CHECK(ask(http_get("/")) == Has{"too many connections"});
  CHECK(ask(http_get("/health")) == Has{"HTTP/1.1 200 "});
  first.send("hi");
  CHECK(first.answer().ends_with("/echo hi"));
  CHECK(refused("connections") == 1);
}

TEST_CASE_FIXTURE(EchoServer, "busy HTTP workers refuse large requests, and delay no small one") {
  SUBCASE("when the queue is full") { limits.wait_time = kNever; }
  SUBCASE("when a request has waited too long") { limits.wait_time = 5 * kShort; }
  limits.waiting_requests = 1;
  start();
  const RawHttpClient running = hold_worker();
  const RawHttpClient second(port, http_get("/hold"));
  CHECK(ask(http_get("/small")) == Has{"HTTP/1.1 200 "});
  const std::string refusal = limits.wait_time == kNever ? ask(http_get("/hold")) : second.answer();
  CHECK(refusal == Has{"HTTP/1.1 503 "});
  CHECK(refusal == Has{"Retry-After: 1\r\n"});
  is_holding = false;
  CHECK(running.answer() == Has{"HTTP/1.1 200 "});
  CHECK(refused("overload") == 1);
}

TEST_CASE_FIXTURE(EchoServer, "a flood of small HTTP requests is shed, but not a health check") {
  limits.wait_time = kShort;
  start();
  std::deque<RawHttpClient> clients;
  for (int i = 0; i < 100; ++i) clients.emplace_back(port, http_get("/slow"));
  CHECK(ask(http_get("/health")) == Has{"HTTP/1.1 200 "});
  uint64_t shed = 0;
  for (const RawHttpClient& client : clients) shed += client.answer().starts_with("HTTP/1.1 503 ");
  CHECK((shed > 0 && shed == refused("overload")));
  clients.back().send(http_get("/again"));
  CHECK(clients.back().answer().ends_with("/again "));
}

TEST_CASE_FIXTURE(EchoServer, "a stopping HTTP server finishes the requests in flight") {
  start();
  const RawHttpClient idle(port);
  const RawHttpClient sending = begin_post(2);
  const RawHttpClient running = hold_worker();
  const std::jthread stopping([this] { server->stop(); });
  CHECK(idle.is_closed());
  CHECK_FALSE(RawHttpClient(port).is_connected);
  sending.send("hi");
  CHECK(sending.answer().ends_with("Connection: close\r\n\r\n/echo hi"));
  is_holding = false;
  CHECK(running.answer().ends_with("/hold "));
  CHECK(running.is_closed());
}

TEST_CASE_FIXTURE(EchoServer, "a stalled client cannot keep the HTTP server from stopping") {
  limits.stop_time = kShort;
  start();
  const RawHttpClient stalled = begin_post(2);
  server->stop();
  CHECK(stalled.is_closed());
}

TEST_CASE_FIXTURE(EchoServer, "the HTTP server speaks TLS, and may ask for client certificates") {
  output(R"(for name in tls foreign; do
              "$SOURCE/config/deploy/make-certificates" $name node served=127.0.0.1
            done; seq 100000 >sent)");
  const auto who = [&](const std::string& flags) {
    return run(fmt::format("curl --noproxy '*' -s --cacert tls/ca.pem {} {}/who", flags,
                           server->url()))
        .out;
  };
  settings.security = {.ca = "", .certificate = path("tls/served.pem"), .key = ""};
  CHECK_THROWS_WITH(start(), "TLS needs both --tls-cert and --tls-key");
  settings.security.key = path("tls/served.key");
  start();
  CHECK(who("--cert tls/node.pem --key tls/node.key") == "stranger");
  CHECK(ask(http_get("/")).find("200 OK") == std::string::npos);
  settings.security.ca = path("tls/ca.pem");
  start();
  CHECK(who("--tls-max 1.2") == "stranger");
  CHECK(who("--cert tls/node.pem --key tls/node.key " + server->url() + "/who") == "friendfriend");
  CHECK(who("--cert foreign/node.pem --key foreign/node.key") == "");
  CHECK((who("--data-binary @sent " + server->url() + "/") == "/ " + read("sent") + "stranger"));
}

TEST_CASE_FIXTURE(EchoServer, "small requests that wait at the same time are offered together") {
  std::atomic<size_t> most_bytes = 0;
  limits.small_body_bytes = 8;
  settings.answer_together = [&](std::span<HttpTurn> turns) {
    size_t bytes = 0;
    for (HttpTurn& turn : turns) {
      bytes += turn.request->body.size();
      if (turn.request->body[0] == 'y') turn.response = {.body = "shared " + turn.request->body};
    }
    most_bytes = std::max<size_t>(most_bytes, bytes);
  };
  start();
  std::deque<RawHttpClient> clients;
  for (int i = 0; i < 8; ++i) clients.push_back(begin_post(2));
  const RawHttpClient blocker(port, http_get("/block"));
  REQUIRE(eventually([this] { return held == 1; }));
  const auto body_of = [](size_t i) { return fmt::format("{}{}", "yn"[i % 2], i); };
  for (size_t i = 0; i < clients.size(); ++i) clients[i].send(body_of(i));
  is_holding = false;
  size_t shared = 0;
  for (size_t i = 0; i < clients.size(); ++i) {
    const std::string answer = clients[i].answer();
    const bool is_shared = i % 2 == 0 && answer.ends_with("shared " + body_of(i));
    CHECK((is_shared || answer.ends_with("/echo " + body_of(i))));
    shared += is_shared ? 1 : 0;
  }
  server.reset();
  CHECK(shared > 0);
  CHECK(most_bytes <= 8);
}

}  // namespace troupe::test
