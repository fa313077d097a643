#include "runtime/net/tcp_transport.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <asio/executor_work_guard.hpp>
#include <asio/ip/udp.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <list>
#include <thread>

#include "runtime/base/error.hpp"
#include "runtime/net/own_name.hpp"
#include "runtime/net/tcp_connection.hpp"
#include "runtime/net/tls_context.hpp"

namespace troupe {
namespace {

using asio::error_code;
using asio::ip::tcp;

constexpr std::chrono::milliseconds kTick{500};
constexpr std::chrono::milliseconds kTickWhenClosing{2};
constexpr std::chrono::milliseconds kPollWhenIdle{20};
constexpr size_t kTicksToClose = 500;
/// The most incoming connections that may be waiting to greet. One more pushes out the oldest, so
/// unverified peers can neither use up the file descriptors nor keep a real node out.
constexpr std::ptrdiff_t kMaxUnverified = 256;

}  // namespace

/// The transport's first thread accepts connections, keeps their list and counts their ticks. Each
/// connection reads and writes on that thread or on one of the extra ones, which take turns.
class TcpTransport::Loop {
 public:
  Loop(const Security& security, std::chrono::seconds peer_timeout, Driver driver)
      : may_leave_loopback_(security.insecure),
        timeout_ticks_(static_cast<size_t>(peer_timeout / kTick)) {
    if (TlsContext context = make_tls_context(security)) {
      tls_.emplace(context.release());
      may_leave_loopback_ = true;
    }
    tick();
    polls_ = driver == Driver::kCallers;
    thread_ = std::jthread([this] {
      for (; polls_; std::this_thread::sleep_for(kPollWhenIdle)) {
        if (const std::unique_lock lock(driving_, std::try_to_lock); lock) io_->poll();
      }
      io_->run();
    });
  }

  /// Does the network I/O until `wait` succeeds or `time` is over. One caller at a time does it for
  /// all, and the others check at short intervals whether they need to take over.
  bool drive(std::chrono::milliseconds time, const Wait& wait) {
    using namespace std::chrono_literals;
    if (!polls_) return wait(time);
    const auto deadline = std::chrono::steady_clock::now() + time;
    do {
      const std::unique_lock lock(driving_, std::try_to_lock);
      if (wait(lock ? 0us : 200us)) return true;
      if (lock) io_->run_one_until(deadline);
    } while (std::chrono::steady_clock::now() < deadline);
    return wait(0us);
  }

  /// Closes every connection, and returns when all of them have ended.
  void finish() {
    asio::post(*io_, [this] {
      error_code ignored;
      acceptor_.close(ignored);
      ticks_to_close_ = kTicksToClose;
      for (const auto& connection : connections_) connection->close();
      timer_.cancel();
    });
    polls_ = false;
    thread_.join();
    extra_threads_.clear();
  }

  void use_threads(size_t threads) {
    try {
      while (extra_threads_.size() + 1 < threads) {
        auto extra = std::make_unique<ExtraThread>();
        extra->thread = std::jthread([io = extra->io] { io->run(); });
        extra_threads_.push_back(std::move(extra));
      }
    } catch (const std::system_error& error) {
      spdlog::debug("the network has only {} threads: {}", extra_threads_.size() + 1, error.what());
    }
  }

  Address bind(Address address) {
    if (is_own_name_on_loopback(address.host)) {
      if (may_leave_loopback_) {
        address.host = kEveryInterface;
      } else {
        spdlog::warn(
            "{} is a loopback address on this machine, so no other machine can connect\n  to let "
            "them in, pass --tls-ca, --tls-cert and --tls-key, or --insecure",
            address.host);
      }
    }
    try {
      const tcp::endpoint where =
          *tcp::resolver(*io_).resolve(address.host, std::to_string(address.port)).begin();
      if (!where.address().is_loopback() && !may_leave_loopback_) {
        throw UsageError(
            "listening on {} would let other machines in\n  pass --tls-ca, --tls-cert and "
            "--tls-key, or on a network that you trust --insecure",
            address.host);
      }
      acceptor_ = tcp::acceptor(*io_, where);
      return {where.address().to_string(), acceptor_.local_endpoint().port()};
    } catch (const std::system_error& error) {
      const bool busy = error.code() == asio::error::address_in_use;
      throw Error("cannot listen on {}: {}\n  {}", address.text(), error.code().message(),
                  busy ? "stop what holds the port, or choose another with --listen"
                       : "--listen needs an address of this machine; if other nodes must use a "
                         "different address, give that with --advertise");
    }
  }

  void serve(Accept accept) {
    asio::post(*io_, [this, accept = std::move(accept)] {
      accept_ = accept;
      accept_next();
    });
  }

  std::shared_ptr<Connection> connect(const Address& address) {
    const auto& io = next_io();
    auto connection = make_connection(io, TcpConnection::Socket(*io));
    connection->aim(address);
    asio::post(*io_, [this, connection] { connections_.push_back(connection); });
    return connection;
  }

  std::optional<std::string> own_host_toward(const Address& peer) {
    using asio::ip::udp;
    if (may_leave_loopback_ && is_own_name_on_loopback(peer.host)) return kEveryInterface;
    error_code error;
    for (const auto& found : udp::resolver(*io_).resolve(peer.host, "1", error)) {
      udp::socket probe(*io_);
      probe.connect(found.endpoint(), error);
      if (!error) return probe.local_endpoint().address().to_string();
    }
    return std::nullopt;
  }

 private:
  /// A further thread for connections. Its destructor waits until all of them have ended.
  struct ExtraThread {
    std::shared_ptr<asio::io_context> io = std::make_shared<asio::io_context>(1);
    std::jthread thread;
    asio::executor_work_guard<asio::io_context::executor_type> work{io->get_executor()};
  };

  const std::shared_ptr<asio::io_context>& next_io() {
    const size_t turn = ++turns_ % (extra_threads_.size() + 1);
    return turn == 0 ? io_ : extra_threads_[turn - 1]->io;
  }

  std::shared_ptr<TcpConnection> make_connection(const std::shared_ptr<asio::io_context>& io,
                                                 TcpConnection::Socket socket) {
    return std::make_shared<TcpConnection>(io, tls_ ? &*tls_ : nullptr, std::move(socket));
  }

  void forget_ended() {
    connections_.remove_if([](const auto& connection) { return connection->has_ended(); });
  }

  void accept_next() {
    accepting_ = true;
    const auto& io = next_io();
    acceptor_.async_accept(*io, [this, io](error_code error, TcpConnection::Socket socket) {
      // After an error, such as running out of file descriptors, the next tick tries again.
      accepting_ = false;
      if (error || ticks_to_close_) return;
      forget_ended();
      const auto is_unverified = [](const auto& connection) { return connection->is_unverified(); };
      if (std::ranges::count_if(connections_, is_unverified) >= kMaxUnverified) {
        (*std::ranges::find_if(connections_, is_unverified))
            ->drop({"too many new connections are waiting for their handshake"});
      }
      connections_.emplace_back(make_connection(io, std::move(socket)))->welcome(accept_);
      accept_next();
    });
  }

  void tick() {
    forget_ended();
    if (!ticks_to_close_) {
      for (const auto& connection : connections_) connection->tick(timeout_ticks_);
      if (accept_ && !accepting_) accept_next();
    } else if (connections_.empty() || --*ticks_to_close_ == 0) {
      for (const auto& connection : connections_) connection->drop({"this process is ending"});
      return;
    }
    timer_.expires_after(ticks_to_close_ ? kTickWhenClosing : kTick);
    timer_.async_wait([this](error_code) { tick(); });
  }

  std::shared_ptr<asio::io_context> io_ = std::make_shared<asio::io_context>(1);
  std::optional<asio::ssl::context> tls_;
  bool may_leave_loopback_;
  size_t timeout_ticks_;
  tcp::acceptor acceptor_{*io_};
  Accept accept_;
  bool accepting_ = false;
  asio::steady_timer timer_{*io_};
  std::optional<size_t> ticks_to_close_;
  /// The connections, oldest first.
  std::list<std::shared_ptr<TcpConnection>> connections_;
  std::vector<std::unique_ptr<ExtraThread>> extra_threads_;
  std::atomic<size_t> turns_ = 0;
  std::atomic<bool> polls_ = false;
  std::mutex driving_;
  std::jthread thread_;
};

TcpTransport::TcpTransport(const Security& security, std::chrono::seconds peer_timeout,
                           Driver driver)
    : loop_(std::make_unique<Loop>(security, peer_timeout, driver)) {}

bool TcpTransport::drive(std::chrono::milliseconds time, const Wait& wait) {
  return loop_->drive(time, wait);
}

TcpTransport::~TcpTransport() { loop_->finish(); }

void TcpTransport::use_threads(size_t threads) { loop_->use_threads(threads); }

Address TcpTransport::bind(const Address& address) { return loop_->bind(address); }

void TcpTransport::serve(Accept accept) { loop_->serve(std::move(accept)); }

std::shared_ptr<Connection> TcpTransport::connect(const Address& address) {
  return loop_->connect(address);
}

std::optional<std::string> TcpTransport::own_host_toward(const Address& peer) {
  return loop_->own_host_toward(peer);
}

std::string numeric_host(const std::string& name) {
  asio::io_context io;
  error_code failure;
  const auto found = tcp::resolver(io).resolve(name, "0", failure);
  if (failure) throw Error("{}: {}", name, failure.message());
  return found.begin()->endpoint().address().to_string();
}

bool is_loopback(const std::string& numeric_host) {
  error_code ignored;
  return asio::ip::make_address(numeric_host, ignored).is_loopback();
}

}  // namespace troupe
