#include "runtime/http/http_server.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include "runtime/host/descriptor.hpp"
#include "runtime/http/http_loop.hpp"
#include "runtime/net/tls_context.hpp"

namespace troupe {
namespace {

/// The file descriptors that connections leave for the rest of the process.
constexpr rlim_t kSpareDescriptors = 256;
/// The kernel lowers this to its own limit.
constexpr int kHttpBacklog = 65'535;

/// Raises the process's limit on open files if that is needed and allowed. Returns how many of the
/// wanted connections then fit.
size_t make_room_for_connections(size_t wanted) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted + kSpareDescriptors)
    return wanted;
  const rlimit raised{std::min(limit.rlim_max, wanted + 4 * kSpareDescriptors), limit.rlim_max};
  if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  const size_t fitting = limit.rlim_cur - std::min(kSpareDescriptors, limit.rlim_cur / 2);
  if (fitting >= wanted) return wanted;
  spdlog::info("`ulimit -n` leaves room for only {} HTTP connections", fitting);
  return fitting;
}

asio::ip::tcp::acceptor listen_for_http(asio::io_context& io, const HttpSettings& settings) {
  try {
    const Address& address = settings.address;
    asio::ip::tcp::acceptor acceptor(io, {asio::ip::make_address(address.host), address.port});
    acceptor.listen(kHttpBacklog);
    acceptor.non_blocking(true);
    ::fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
    return acceptor;
  } catch (const std::system_error& error) {
    throw Error("cannot listen on {}: {}\n  choose another with {}", settings.address.text(),
                error.code().message(), settings.address_flag);
  }
}

}  // namespace

/// One thread accepts the connections, and deals them out to the loops in turn.
class HttpServer::Parts {
 public:
  explicit Parts(HttpSettings given) : shared(std::move(given)), workers_(shared.settings) {
    HttpSettings& settings = shared.settings;
    if (TlsContext tls = make_https_context(settings.security)) shared.tls.emplace(tls.release());
    settings.limits.connections = make_room_for_connections(settings.limits.connections);
    acceptor_ = listen_for_http(io_, settings);
    settings.address.port = acceptor_.local_endpoint().port();
    loops_.resize(std::max<size_t>(settings.threads, 1));
    for (auto& loop : loops_) loop = std::make_unique<HttpLoop>(shared, workers_);
    accepting_ = std::thread([this] { accept_until_stopped(); });
  }

  void stop() {
    std::call_once(stopped_, [this] {
      alarm_.writer.close();
      accepting_.join();
      asio::error_code ignored;
      acceptor_.close(ignored);
      for (const auto& loop : loops_) loop->begin_stop();
      for (const auto& loop : loops_) loop->join();
      workers_.stop();
    });
  }

  HttpShared shared;

 private:
  void accept_until_stopped() {
    std::array<pollfd, 2> events{
        {{acceptor_.native_handle(), POLLIN, 0}, {alarm_.reader.get(), POLLIN, 0}}};
    while (events[1].revents == 0) {
      ::poll(events.data(), events.size(), -1);
      if (!accept_one()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    // Clients that the kernel has let in may have sent their requests already.
    for (size_t left = shared.settings.limits.connections; left > 0; --left) {
      if (next_loop().accept_from(acceptor_)) break;
    }
  }

  /// Returns false if it is too early to try again.
  bool accept_one() {
    HttpLoop& loop = next_loop();
    if (loop.is_behind()) return false;
    const asio::error_code error = loop.accept_from(acceptor_);
    if (error == asio::error::no_descriptors && !is_making_room_.exchange(true)) {
      loop.post([this, &loop] {
        loop.make_room();
        is_making_room_ = false;
      });
    }
    return !error || error == asio::error::would_block;
  }

  HttpLoop& next_loop() { return *loops_[turn_++ % loops_.size()]; }

  asio::io_context io_;
  asio::ip::tcp::acceptor acceptor_{io_};
  HttpWorkers workers_;
  std::vector<std::unique_ptr<HttpLoop>> loops_;
  size_t turn_ = 0;
  std::atomic<bool> is_making_room_ = false;
  /// Closing this pipe wakes the accepting thread.
  Pipe alarm_;
  std::thread accepting_;
  std::once_flag stopped_;
};

HttpServer::HttpServer(HttpSettings settings)
    : parts_(std::make_unique<Parts>(std::move(settings))) {}

HttpServer::~HttpServer() { stop(); }

uint16_t HttpServer::port() const { return parts_->shared.settings.address.port; }

std::string HttpServer::url() const {
  return (parts_->shared.tls ? "https://" : "http://") + parts_->shared.settings.address.text();
}

HttpCounts HttpServer::counts() const {
  return {parts_->shared.open_connections, parts_->shared.refusals.counts()};
}

void HttpServer::stop() { parts_->stop(); }

}  // namespace troupe
