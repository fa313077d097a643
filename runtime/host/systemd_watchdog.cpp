#include "runtime/host/systemd_watchdog.hpp"

#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "runtime/base/parse_numbers.hpp"
#include "runtime/host/descriptor.hpp"
#include "runtime/host/environment.hpp"

namespace troupe {

SystemdWatchdog::SystemdWatchdog(const Clock& clock) : clock_(clock) {
  const uint64_t limit = parse_id(environment_variable("WATCHDOG_USEC")).value_or(0);
  const std::string watched = environment_variable("WATCHDOG_PID");
  if (limit == 0 || (!watched.empty() && watched != std::to_string(::getpid()))) return;
  socket_ = environment_variable("NOTIFY_SOCKET");
  // An address that starts with @ is in Linux's abstract namespace.
  if (socket_.starts_with('@')) socket_[0] = '\0';
  interval_ = std::chrono::microseconds(limit / 4);
  due_ = clock.now();
}

void SystemdWatchdog::report(const std::function<void()>& require_alive) {
  if (socket_.empty() || clock_.now() < due_) return;
  due_ = clock_.now() + interval_;
  try {
    require_alive();
  } catch (const Error& error) {
    spdlog::warn("this node's roles do not answer, and systemd restarts it if that lasts: {}",
                 error.what());
    return;
  }
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const size_t length = socket_.copy(address.sun_path, sizeof address.sun_path);
  const Descriptor sender(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  constexpr std::string_view kAlive = "WATCHDOG=1";
  if (::sendto(sender.get(), kAlive.data(), kAlive.size(), MSG_NOSIGNAL,
               reinterpret_cast<const sockaddr*>(&address),
               static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length)) < 0) {
    spdlog::warn("cannot tell systemd that this node is alive: {}", describe_errno());
  }
}

}  // namespace troupe
