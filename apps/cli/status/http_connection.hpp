#pragma once

#include <httplib.h>
#include <poll.h>

#include "runtime/host/clock.hpp"
#include "runtime/host/descriptor.hpp"

namespace troupe::cli {

/// One client's connection, which carries one request without a body. `receive` collects the
/// request and never waits. httplib then reads the request from this stream, and writes its answer.
class HttpConnection final : public httplib::Stream {
 public:
  enum class Request { kIncomplete, kComplete, kFailed };

  /// `socket` must be non-blocking. `tls` is null for plain HTTP.
  HttpConnection(Descriptor socket, SSL_CTX* tls);

  /// Takes in what has arrived. A request fails if it is too long, or takes too long to arrive.
  Request receive();
  /// The events of poll(2) after which `receive` can get further.
  short awaited() const { return awaited_; }
  bool is_overdue() const { return std::chrono::steady_clock::now() > deadline_; }
  /// Returns null for plain HTTP.
  const SSL* tls() const { return tls_.get(); }
  /// Tells a TLS client that the answer is complete.
  void finish();

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* bytes, size_t size) override;
  ssize_t write(const char* bytes, size_t size) override;
  // No route depends on an address, so these two leave their arguments as they are.
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return socket_.get(); }

 private:
  /// Takes the result of a read or write that moved no bytes. If it can be tried again later, it
  /// sets `awaited_` and returns true. `event` is what the call waits for without TLS.
  bool must_wait(ssize_t result, short event);

  Descriptor socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, SSL_free};
  Time deadline_;
  short awaited_ = POLLIN;
  std::string request_;
  size_t position_ = 0;
};

}  // namespace troupe::cli
