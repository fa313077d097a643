#pragma once

// All that the master's decisions need from the outside world. The master's actor implements these
// interfaces, and tests replace them with fakes. Every callback that is passed to them runs later,
// in a turn of its own on the master's thread, or never if the master has ended.

#include <functional>
#include <memory>
#include <variant>

#include "messages/cluster.pb.h"
#include "messages/kv.pb.h"
#include "runtime/base/error.hpp"
#include "runtime/host/host.hpp"
#include "runtime/storage/ledger.hpp"

namespace troupe {

class LogTail;

using Callback = std::function<void()>;
using OnFailure = std::function<void(const std::string& why)>;

/// The two ways in which a request can end. At most one of them is called, and only once.
template <class Reply>
struct Responder {
  std::function<void(Reply)> answer;
  std::function<void(const Refusal&)> refuse;
};

/// Identifies a connection. A node or client that connects again gets a new id.
enum class PeerId : uint64_t {};

/// A node, a client or a launcher, as the master reaches it over one connection.
class Peer {
 public:
  /// The messages that get no reply.
  using Notice =
      std::variant<pb::Feeders, pb::Allowance, pb::EndJob, pb::Exit, pb::Prune, pb::DropTables>;

  virtual ~Peer() = default;

  virtual PeerId id() const = 0;
  /// Asks for a call of MasterControl::lose_peer when the connection ends, or soon if it has ended.
  virtual void watch() = 0;
  virtual void tell(Notice notice) = 0;

  /// Sends a request. If the connection ends first, the request is refused.
  virtual void ask(pb::Prepare request, Responder<pb::Prepared> responder) = 0;
  virtual void ask(pb::Describe request, Responder<pb::Doing> responder) = 0;
  virtual void ask(pb::ClosePass request, Responder<pb::PassClosed> responder) = 0;
  virtual void ask(pb::Hold request, Responder<pb::Held> responder) = 0;
  virtual void ask(pb::Capture request, Responder<pb::TableFiles> responder) = 0;
  virtual void ask(pb::Save request, Responder<pb::SavedPartition> responder) = 0;
  virtual void ask(pb::CheckFolder request, Responder<pb::Ready> responder) = 0;
};

/// What the master uses of its own process: timers, a thread for the disk, and the roles beside it.
class MasterIo {
 public:
  virtual ~MasterIo() = default;

  virtual void after(Seconds delay, Callback then) = 0;
  /// Runs `work` on the disk thread, and then calls `then`, or `fail` if it threw. Work runs and is
  /// answered in the order of these calls. It may outlive the master, so it must own what it uses.
  virtual void offload(Callback work, Callback then, OnFailure fail) = 0;
  /// Works like `offload`, but on a thread for a stream's source, so that a slow source does not
  /// hold up the ledger.
  virtual void offload_source(Callback work, Callback then, OnFailure fail) {
    offload(std::move(work), std::move(then), std::move(fail));
  }

  virtual void tell_kv_directory(pb::KvServers servers) = 0;
  virtual bool has_kv_tables() const = 0;
  /// Tells the master's own node to exit. Nothing can be sent after that.
  virtual void exit_own_node() = 0;
};

/// What a master is started with.
struct MasterContext {
  MasterIo& io;
  /// The host's disk may be used only in work that is passed to `io`.
  Host host;
  /// The node that the master runs on.
  pb::NodeInfo own_node;
  /// The --shards that the master was started with. `troupe resize` may have changed the number
  /// since.
  uint32_t shards;
  /// The --state folder and its ledger. They are empty and null if the master keeps no state.
  std::string state;
  std::shared_ptr<Ledger> ledger;
  /// The time between the checkpoints of a job that does not set its own.
  Seconds checkpoint_interval;
  /// Whether the master was started for one job, by `troupe train` or `troupe launch`.
  bool one_job;
  /// The log, for clients that follow a job and for the warnings in its report. It may be null.
  std::shared_ptr<LogTail> log;
  /// Whether the master may run a command, as it must to list a stream's remote files.
  std::function<bool(const std::string&)> allows_pipe = [](const std::string&) { return false; };

  /// Runs `work`, which may be empty, as `io.offload` does, and then commits the ledger if there is
  /// one. A commit writes every change made before it runs, even those made after this call.
  void commit(Callback work, Callback then, OnFailure fail) const {
    io.offload(
        [work = std::move(work), ledger = ledger] {
          if (work) work();
          if (ledger) ledger->commit();
        },
        std::move(then), std::move(fail));
  }
};

}  // namespace troupe
