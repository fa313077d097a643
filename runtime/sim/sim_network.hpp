#pragma once

#include <deque>
#include <list>

#include "runtime/net/transport.hpp"
#include "runtime/sim/world.hpp"

namespace troupe {

/// A simulated network whose connections behave like TcpTransport's. They carry frames in order
/// until one side closes, or has been silent for too long. Each host has one listener, and ports
/// are ignored. Not thread-safe.
class SimNetwork {
 public:
  static constexpr std::chrono::seconds kPeerTimeout{2};
  /// Picks frames by their heads.
  using Frames = std::function<bool(std::string_view)>;

  explicit SimNetwork(World& world);
  SimNetwork(const SimNetwork&) = delete;
  SimNetwork& operator=(const SimNetwork&) = delete;
  ~SimNetwork();

  /// Replaces the typical time that a frame takes, which is otherwise drawn from the seed.
  void set_latency(Seconds latency) { latency_ = latency; }

  std::unique_ptr<Transport> transport_of(const std::shared_ptr<Life>& life);
  /// Ends the connections of a process that has died.
  void bury(const Life& life);

  /// The methods from here to `replay` inject faults. Those that return a string describe what they
  /// did, or return "" if they found nothing to act on. A Hosts filter picks the hosts whose
  /// connections may be affected.
  using Hosts = std::function<bool(const std::string&)>;
  /// Partitions `host` from `other` for `time`, or from all hosts if `other` is empty.
  void separate(const std::string& host, const std::string& other, Seconds time);
  /// Breaks a random connection. Some of its frames in flight are lost.
  std::string cut(const Hosts& which);
  /// Holds up the frames in flight on a random connection for `time`.
  std::string delay(const Hosts& which, Seconds time);
  /// Makes a frame that is in flight arrive a second time, after `later`.
  std::string repeat(const Frames& which, Seconds later);
  /// Sends some old frames again on new connections, as a frozen process might when it wakes.
  std::string replay(const Frames& which);
  void heal() { separations_.clear(); }

  /// The network calls `on_turn` with each process just before it runs that process's code.
  std::function<void(const Life&)> on_turn;

 private:
  class SimConnection;
  class SimTransport;
  /// A frame in flight. A frame with no head marks the end of the stream.
  struct Flight {
    Time due;
    Frame frame;
  };
  struct End {
    std::string host;
    /// The process at this end. At the accepting end, it is null until a listener has accepted.
    std::shared_ptr<Life> life = {};
    std::shared_ptr<Receiver> receiver = {};
    std::deque<Flight> coming = {};
    bool closing = false;
    bool ended = false;
    Seconds silence = {};
  };
  /// The two ends of a connection: first the one that dialled, and then the one that accepts.
  using Wire = std::array<End, 2>;
  struct Listener {
    std::shared_ptr<Life> life;
    Transport::Accept accept;
  };
  struct Sent {
    std::string to;
    Frame frame;
  };
  struct Separation {
    std::string host;
    std::string other;
    Time until;
  };

  bool is_open(const Wire& wire) const;
  void send(const std::shared_ptr<Wire>& wire, size_t to, Frame frame);
  void pump(const std::shared_ptr<Wire>& wire);
  void answer_dial(const std::shared_ptr<Wire>& wire);
  void deliver(const std::shared_ptr<Wire>& wire, size_t side);
  void end(End& end, const Hangup& hangup) const;
  void tick();
  /// Picks a random open connection that `which` allows, preferring one with frames in flight.
  /// Returns null if there is none.
  std::shared_ptr<Wire> pick(const Hosts& which);

  World& world_;
  Seconds latency_;
  std::list<std::shared_ptr<Wire>> wires_;
  std::map<std::string, Listener> listeners_;
  std::vector<Separation> separations_;
  /// A random sample of the frames that were sent to listeners, for `replay`.
  std::vector<Sent> past_;
};

}  // namespace troupe
