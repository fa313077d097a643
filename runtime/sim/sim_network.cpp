#include "runtime/sim/sim_network.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

constexpr std::chrono::milliseconds kHeartbeat{250};
constexpr uint32_t kFramesRemembered = 32;

std::string_view head_text(const Frame& frame) { return {frame.head.data(), frame.head.size()}; }

}  // namespace

class SimNetwork::SimConnection final : public Connection {
 public:
  SimConnection(SimNetwork& network, std::shared_ptr<Wire> wire, size_t side)
      : network_(network), wire_(std::move(wire)), side_(side) {}

  void start(std::shared_ptr<Receiver> receiver) override {
    if (!own().life->alive) return receiver->closed({"this process is dead"});
    own().receiver = std::move(receiver);
  }
  void send(Frame frame) override {
    if (own().life->alive && !own().ended && !own().closing) {
      network_.send(wire_, 1 - side_, std::move(frame));
    }
  }
  void close() override {
    send({});
    own().closing = true;
  }
  bool is_local() const override { return false; }

 private:
  End& own() { return (*wire_)[side_]; }

  SimNetwork& network_;
  std::shared_ptr<Wire> wire_;
  size_t side_;
};

class SimNetwork::SimTransport final : public Transport {
 public:
  SimTransport(SimNetwork& network, std::shared_ptr<Life> life)
      : network_(network), life_(std::move(life)) {}

  std::shared_ptr<Connection> connect(const Address& address) override {
    auto wire = std::make_shared<Wire>(Wire{End{life_->host, life_}, End{address.host}});
    if (life_->alive) network_.wires_.push_back(wire);
    return std::make_shared<SimConnection>(network_, wire, 0);
  }
  void serve(Accept accept) override {
    network_.listeners_[life_->host] = {life_, std::move(accept)};
  }

 private:
  SimNetwork& network_;
  std::shared_ptr<Life> life_;
};

SimNetwork::SimNetwork(World& world)
    : world_(world), latency_(world.some_time(2e-5, 2e-3)), past_(kFramesRemembered) {
  tick();
}

SimNetwork::~SimNetwork() = default;

std::unique_ptr<Transport> SimNetwork::transport_of(const std::shared_ptr<Life>& life) {
  return std::make_unique<SimTransport>(*this, life);
}

void SimNetwork::bury(const Life& life) {
  listeners_.erase(life.host);
  for (const auto& wire : wires_) {
    for (size_t side = 0; side < 2; ++side) {
      if ((*wire)[side].life.get() != &life || (*wire)[side].ended) continue;
      auto& unsent = (*wire)[1 - side].coming;
      unsent.resize(world_.random.below(static_cast<uint32_t>(unsent.size()) + 1));
      if (!life.powerless) send(wire, 1 - side, {});
      end((*wire)[side], {"this process is dead"});
    }
  }
}

bool SimNetwork::is_open(const Wire& wire) const {
  return std::ranges::none_of(separations_, [&](const Separation& apart) {
    const auto parts = [&](const End& a, const End& b) {
      return a.host == apart.host && (apart.other.empty() || b.host == apart.other);
    };
    return apart.until > world_.now() && (parts(wire[0], wire[1]) || parts(wire[1], wire[0]));
  });
}

void SimNetwork::send(const std::shared_ptr<Wire>& wire, size_t to, Frame frame) {
  const auto delay = std::chrono::ceil<Time::duration>(latency_ * (0.2 + world_.random.unit()));
  if (to == 1 && !frame.head.empty() && world_.chance(0.3)) {
    past_[world_.random.below(kFramesRemembered)] = {(*wire)[to].host, frame};
  }
  (*wire)[to].coming.push_back({world_.now() + delay, std::move(frame)});
  world_.after(delay + Seconds(1e-8), [this, wire] { pump(wire); });
}

void SimNetwork::pump(const std::shared_ptr<Wire>& wire) {
  if (!is_open(*wire)) return;
  if (!(*wire)[1].life) answer_dial(wire);
  deliver(wire, 0);
  deliver(wire, 1);
}

void SimNetwork::answer_dial(const std::shared_ptr<Wire>& wire) {
  auto& [caller, callee] = *wire;
  if (caller.ended || !caller.life->runs()) return;
  const auto listener = listeners_.find(callee.host);
  if (listener == listeners_.end()) return end(caller, {"Connection refused"});
  if (!listener->second.life->runs()) return;
  callee.life = listener->second.life;
  on_turn(*callee.life);
  listener->second.accept(std::make_shared<SimConnection>(*this, wire, 1));
}

void SimNetwork::deliver(const std::shared_ptr<Wire>& wire, size_t side) {
  End& own = (*wire)[side];
  while (own.receiver && own.life->runs() && !own.coming.empty() &&
         own.coming.front().due <= world_.now()) {
    const Frame frame = std::move(own.coming.front().frame);
    own.coming.pop_front();
    world_.trace(head_text(frame));
    world_.trace(frame.payload.bytes());
    on_turn(*own.life);
    try {
      if (frame.head.empty()) throw Error("it closed the connection");
      own.receiver->receive(head_text(frame), frame.payload);
    } catch (const Error& error) {
      send(wire, 1 - side, {});
      end(own, {error.what()});
    }
  }
}

void SimNetwork::end(End& end, const Hangup& hangup) const {
  end.ended = true;
  on_turn(*end.life);
  if (const auto receiver = std::exchange(end.receiver, nullptr)) receiver->closed(hangup);
}

void SimNetwork::tick() {
  world_.after(kHeartbeat, [this] { tick(); });
  wires_.remove_if(
      [](const auto& wire) { return (*wire)[0].ended && ((*wire)[1].ended || !(*wire)[1].life); });
  for (const auto& wire : std::vector(wires_.begin(), wires_.end())) {
    pump(wire);
    for (size_t side = 0; side < 2; ++side) {
      End& own = (*wire)[side];
      const End& peer = (*wire)[1 - side];
      if (own.ended || !own.life || !own.life->runs()) continue;
      const bool heard = peer.life && peer.life->runs() && !peer.ended && is_open(*wire);
      own.silence = heard ? Seconds() : own.silence + Seconds(kHeartbeat);
      if (own.silence <= kPeerTimeout) continue;
      send(wire, 1 - side, {});
      end(own, {"it has fallen silent", false, true});
    }
  }
}

void SimNetwork::separate(const std::string& host, const std::string& other, Seconds time) {
  separations_.push_back({host, other, world_.now() + std::chrono::ceil<Time::duration>(time)});
}

std::shared_ptr<SimNetwork::Wire> SimNetwork::pick(const Hosts& which) {
  std::vector<std::shared_ptr<Wire>> idle;
  std::vector<std::shared_ptr<Wire>> busy;
  for (const auto& wire : wires_) {
    const auto& [a, b] = *wire;
    if (a.ended || b.ended || !b.life || (!which(a.host) && !which(b.host))) continue;
    (a.coming.empty() && b.coming.empty() ? idle : busy).push_back(wire);
  }
  const auto& some = busy.empty() ? idle : busy;
  return some.empty() ? nullptr : some[world_.random.below(static_cast<uint32_t>(some.size()))];
}

std::string SimNetwork::cut(const Hosts& which) {
  const auto wire = pick(which);
  if (!wire) return "";
  size_t lost = 0;
  for (size_t side = 0; side < 2; ++side) {
    auto& coming = (*wire)[side].coming;
    const size_t kept = world_.random.below(static_cast<uint32_t>(coming.size()) + 1);
    lost += coming.size() - kept;
    coming.resize(kept);
    send(wire, side, {});
  }
  return fmt::format("from {} to {}; messages lost: {}", (*wire)[0].host, (*wire)[1].host, lost);
}

std::string SimNetwork::delay(const Hosts& which, Seconds time) {
  const auto wire = pick(which);
  if (!wire) return "";
  for (End& end : *wire) {
    if (!end.coming.empty()) end.coming.front().due += std::chrono::ceil<Time::duration>(time);
  }
  world_.after(time + 2 * latency_, [this, wire] { pump(wire); });
  return fmt::format("between {} and {}, by {:.4f} s", (*wire)[0].host, (*wire)[1].host,
                     time.count());
}

std::string SimNetwork::repeat(const Frames& which, Seconds later) {
  const auto wire = pick([](const std::string&) { return true; });
  for (size_t side = 0; wire && side < 2; ++side) {
    for (const Flight& flight : (*wire)[side].coming) {
      if (flight.frame.head.empty() || !which(head_text(flight.frame))) continue;
      world_.after(later, [this, wire, side, frame = flight.frame] { send(wire, side, frame); });
      return fmt::format("from {} to {}, {:.4f} s later", (*wire)[1 - side].host,
                         (*wire)[side].host, later.count());
    }
  }
  return "";
}

std::string SimNetwork::replay(const Frames& which) {
  SimTransport ghost(*this, std::make_shared<Life>(Life{"ghost"}));
  size_t count = 0;
  for (const Sent& sent : std::vector(past_)) {
    if (sent.frame.head.empty() || !which(head_text(sent.frame))) continue;
    const auto connection = ghost.connect({sent.to, 0});
    connection->send(sent.frame);
    connection->close();
    ++count;
  }
  return count > 0 ? fmt::format("{} of them", count) : "";
}

}  // namespace troupe
