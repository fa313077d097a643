#pragma once

#include "messages/cache.pb.h"
#include "runtime/clients/wait_limit.hpp"
#include "runtime/net/link.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe {

/// A client's connections to cache nodes. One that is down is dialled again once a second, and no
/// call waits for that. Thread-safe.
class CacheLines {
 public:
  /// Returns once each node has answered or failed.
  CacheLines(std::vector<std::string> addresses, const Security& security,
             std::function<void()> check);

  size_t size() const { return lines_.size(); }
  size_t line_for(std::string_view key) const;
  const std::string& address(size_t line) const { return lines_[line].address; }
  /// Null while the node is down. Unless it is `patient`, that includes one that is just back.
  std::shared_ptr<Link> link(size_t line, bool patient = false);
  /// Throws if there is none, or it does not come.
  template <class Reply>
  Reply await(std::future<Reply> reply) {
    if (!reply.valid()) throw Error("it is down");
    if (!patience_.until([&](auto pause) { return transport_.await(reply, pause); }))
      throw Error("it gives no answer");
    return reply.get();
  }

 private:
  struct Line {
    std::string address;
    std::shared_ptr<Link> link = {};
    /// Valid until the node has answered on this link.
    std::future<pb::CacheContent> greeting = {};
    Time dialled = {};
    bool is_up = true;
  };

  void dial(Line& line);

  Patience patience_;
  SteadyClock clock_;
  TcpTransport transport_;
  std::mutex mutex_;
  std::vector<Line> lines_;
  std::vector<uint64_t> ids_;
};

}  // namespace troupe
