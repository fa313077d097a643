#pragma once

#include <chrono>
#include <future>
#include <optional>

#include "runtime/net/security.hpp"
#include "runtime/net/transport.hpp"

namespace troupe {

/// TCP with optional mutual TLS, on one thread of its own. Destroying it sends what is waiting, for
/// up to a second, and closes every connection.
class TcpTransport final : public Transport {
 public:
  static constexpr std::chrono::seconds kDefaultPeerTimeout{10};

  /// With `kCallers` bytes move inside `await`, which saves two wake-ups for each request, and
  /// otherwise only fifty times a second.
  enum class Driver { kOwnThread, kCallers };

  /// A peer that is silent for `peer_timeout`, or takes that long to greet, is dropped. Throws if
  /// the TLS files cannot be used.
  explicit TcpTransport(const Security& security,
                        std::chrono::seconds peer_timeout = kDefaultPeerTimeout,
                        Driver driver = Driver::kOwnThread);
  TcpTransport(const TcpTransport&) = delete;
  TcpTransport& operator=(const TcpTransport&) = delete;
  ~TcpTransport() override;

  /// Takes the port, or any free one for port 0, and returns the address as bound. Throws if it is
  /// busy, or lies beyond loopback with neither TLS nor `insecure`.
  Address bind(const Address& address);
  /// After `bind`.
  void serve(Accept accept) override;
  std::shared_ptr<Connection> connect(const Address& address) override;

  /// Returns whether the result has come within `time`.
  template <class Result>
  bool await(const std::future<Result>& result, std::chrono::milliseconds time) {
    return drive(time,
                 [&](auto pause) { return result.wait_for(pause) == std::future_status::ready; });
  }

  /// This machine's address on the way to `peer`, or empty if the name or a route is not known.
  /// Nothing is sent to the peer.
  std::optional<std::string> own_host_toward(const Address& peer);

 private:
  class Loop;
  using Wait = std::function<bool(std::chrono::microseconds)>;

  bool drive(std::chrono::milliseconds time, const Wait& wait);

  std::unique_ptr<Loop> loop_;
};

bool is_loopback(const std::string& numeric_host);
/// The first address that the name stands for. Throws if there is none.
std::string numeric_host(const std::string& name);

}  // namespace troupe
