#pragma once

#include <deque>
#include <list>

#include "runtime/net/transport.hpp"
#include "runtime/sim/world.hpp"

namespace troupe {

/// Connections as TcpTransport gives them: frames in order, until one side closes or the other has
/// been silent for too long. A host has one listener, whatever the port. Not thread-safe.
class SimNetwork {
 public:
  static constexpr std::chrono::seconds kPeerTimeout{2};
  using Frames = std::function<bool(std::string_view)>;

  explicit SimNetwork(World& world);
  SimNetwork(const SimNetwork&) = delete;
  SimNetwork& operator=(const SimNetwork&) = delete;
  ~SimNetwork();

  std::unique_ptr<Transport> transport_of(const std::shared_ptr<Life>& life);
  /// Ends the connections of one that has died.
  void bury(const Life& life);

  /// The faults. Those that pick a connection of a host `which` allows return what they did, or
  /// nothing if there is none.
  using Hosts = std::function<bool(const std::string&)>;
  /// With `other` empty, from all.
  void separate(const std::string& host, const std::string& other, Seconds time);
  /// Some of its frames in flight are lost.
  std::string cut(const Hosts& which);
  std::string delay(const Hosts& which, Seconds time);
  /// A frame in flight comes again later.
  std::string repeat(const Frames& which, Seconds later);
  /// Some that were sent long ago come again, on a new connection, as from a process that wakes.
  std::string replay(const Frames& which);
  void heal() { separations_.clear(); }

  /// Is told whose code is about to run.
  std::function<void(const Life&)> on_turn;

 private:
  class SimConnection;
  class SimTransport;
  /// An empty frame is the end of the stream.
  struct Flight {
    Time due;
    Bytes frame;
  };
  struct End {
    std::string host;
    /// Null until a listener has accepted.
    std::shared_ptr<Life> life = {};
    std::shared_ptr<Receiver> receiver = {};
    std::deque<Flight> coming = {};
    bool closing = false;
    bool ended = false;
    Seconds silence = {};
  };
  /// The end that dialled, and the other.
  using Wire = std::array<End, 2>;
  struct Listener {
    std::shared_ptr<Life> life;
    Transport::Accept accept;
  };
  struct Sent {
    std::string to;
    Bytes frame;
  };
  struct Separation {
    std::string host;
    std::string other;
    Time until;
  };

  bool is_open(const Wire& wire) const;
  void send(const std::shared_ptr<Wire>& wire, size_t to, Bytes frame);
  void pump(const std::shared_ptr<Wire>& wire);
  void answer_dial(const std::shared_ptr<Wire>& wire);
  void deliver(const std::shared_ptr<Wire>& wire, size_t side);
  void end(End& end, const Hangup& hangup) const;
  void tick();
  /// One with frames in flight, if there is any.
  std::shared_ptr<Wire> pick(const Hosts& which);

  World& world_;
  Seconds latency_;
  std::list<std::shared_ptr<Wire>> wires_;
  std::map<std::string, Listener> listeners_;
  std::vector<Separation> separations_;
  /// A sample of the frames that went to listeners.
  std::vector<Sent> past_;
};

}  // namespace troupe
