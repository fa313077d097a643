#pragma once

#include <chrono>
#include <future>
#include <optional>

#include "runtime/net/security.hpp"
#include "runtime/net/transport.hpp"

namespace troupe {

/// A Transport over TCP, with optional mutual TLS, that runs on threads of its own. Its
/// destructor spends up to a second sending the queued frames, and then closes every connection.
class TcpTransport final : public Transport {
 public:
  static constexpr std::chrono::seconds kDefaultPeerTimeout{10};

  /// Which thread does the network I/O. With `kCallers`, a thread that waits in `await` does it,
  /// which saves two thread wake-ups for each request. While nobody waits, the transport's own
  /// thread then polls only fifty times a second.
  enum class Driver { kOwnThread, kCallers };

  /// A peer that is silent for `peer_timeout`, or takes that long to greet, is dropped. Throws if
  /// the TLS files cannot be used.
  explicit TcpTransport(const Security& security,
                        std::chrono::seconds peer_timeout = kDefaultPeerTimeout,
                        Driver driver = Driver::kOwnThread);
  TcpTransport(const TcpTransport&) = delete;
  TcpTransport& operator=(const TcpTransport&) = delete;
  ~TcpTransport() override;

  /// Spreads connections over `threads` threads instead of one, or over as many as can be started.
  /// Call it before `serve` or `connect`, and only with `kOwnThread`.
  void use_threads(size_t threads);

  /// Binds the port, or a free one for 0, and returns the address. Throws if it is in use, or needs
  /// TLS or `insecure`. With either, a host that `is_own_name_on_loopback` means every interface.
  Address bind(const Address& address);
  /// Starts accepting connections. `bind` must have been called first.
  void serve(Accept accept) override;
  std::shared_ptr<Connection> connect(const Address& address) override;

  /// Waits for up to `time`, and returns whether the result is ready.
  template <class Result>
  bool await(const std::future<Result>& result, std::chrono::milliseconds time) {
    return drive(time,
                 [&](auto pause) { return result.wait_for(pause) == std::future_status::ready; });
  }

  /// Returns the address of this machine that a connection to `peer` would come from, or the
  /// wildcard if `bind` would take the peer's host for every interface. Returns nothing if the name
  /// cannot be resolved or there is no route. Nothing is sent to the peer.
  std::optional<std::string> own_host_toward(const Address& peer);

 private:
  class Loop;
  using Wait = std::function<bool(std::chrono::microseconds)>;

  bool drive(std::chrono::milliseconds time, const Wait& wait);

  std::unique_ptr<Loop> loop_;
};

bool is_loopback(const std::string& numeric_host);
/// Resolves a host name, and returns its first IP address. Throws if it has none.
std::string numeric_host(const std::string& name);

}  // namespace troupe
