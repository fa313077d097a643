// Times a pull and a push on the cluster whose master is at argv[1]. For comparison, it also times
// the same bytes over a bare TCP connection to another process. Prints both median times as JSON.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstdio>

#include "runtime/base/random.hpp"
#include "runtime/clients/kv_client.hpp"
#include "runtime/host/descriptor.hpp"
#include "timing.hpp"

namespace troupe {
namespace {

constexpr uint32_t kRows = 1'000'000;
constexpr uint32_t kWidth = 16;
constexpr size_t kKeys = 4096;
constexpr size_t kKeyBytes = kKeys * sizeof(uint64_t);
constexpr size_t kRowBytes = kKeys * kWidth * sizeof(float);
constexpr int kBursts = 10;
constexpr int kTripsInBurst = 100;

/// A TCP connection to a forked process that answers as a server would, but has no table behind it.
class BareSocket {
 public:
  BareSocket() {
    const Descriptor listener(::socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in place{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof place;
    auto* address = reinterpret_cast<sockaddr*>(&place);
    if (::bind(listener.get(), address, size) != 0 || ::listen(listener.get(), 1) != 0 ||
        ::getsockname(listener.get(), address, &size) != 0) {
      throw Error("cannot listen: {}", describe_errno());
    }
    const bool serves = ::fork() == 0;
    socket_ = Descriptor(serves ? ::accept(listener.get(), nullptr, nullptr)
                                : ::socket(AF_INET, SOCK_STREAM, 0));
    if (!serves && ::connect(socket_.get(), address, size) != 0) throw Error("cannot connect");
    const int on = 1;
    ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (!serves) return;
    while (get(kKeyBytes) && put(kRowBytes) && get(kKeyBytes + kRowBytes) && put(1)) {
    }
    ::_exit(0);
  }

  void round_trip() {
    if (put(kKeyBytes) && get(kRowBytes) && put(kKeyBytes + kRowBytes) && get(1)) return;
    throw Error("the bare connection broke");
  }

 private:
  bool put(size_t bytes) {
    return std::cmp_equal(::send(socket_.get(), buffer_.data(), bytes, MSG_NOSIGNAL), bytes);
  }
  bool get(size_t bytes) {
    return std::cmp_equal(::recv(socket_.get(), buffer_.data(), bytes, MSG_WAITALL), bytes);
  }

  Descriptor socket_;
  std::vector<char> buffer_ = std::vector<char>(kKeyBytes + kRowBytes);
};

void measure(const std::string& master) {
  BareSocket bare;
  KvClient client({.master = master});
  client.create({.name = "bench", .width = kWidth, .rule = "add"});
  client.init_data("bench", std::vector<float>(size_t{kRows} * kWidth, 1));

  Random random{1};
  std::vector<uint64_t> keys(kKeys);
  Timings ours;
  Timings theirs;
  for (int burst = 0; burst < kBursts; ++burst) {
    for (int trip = 0; trip < kTripsInBurst; ++trip) {
      for (uint64_t& key : keys) key = random.below(kRows);
      ours.time([&] { client.push("bench", keys, client.pull("bench", keys)); });
    }
    for (int trip = 0; trip < kTripsInBurst; ++trip) theirs.time([&] { bare.round_trip(); });
  }
  fmt::print("{{\"seconds\": {}, \"bare_seconds\": {}}}\n", ours.median(), theirs.median());
}

}  // namespace
}  // namespace troupe

int main(int argc, char** argv) try {
  if (argc != 2) throw troupe::Error("usage: kv_round_trip HOST:PORT");
  troupe::measure(argv[1]);
} catch (const std::exception& exception) {
  std::fprintf(stderr, "%s\n", exception.what());
  return 1;
}
