#pragma once

// This folder is the master's actor. It decides nothing: master.cpp passes each message to a
// MasterControl, and the classes here carry out what that asks for.

#include "actors/node/node.hpp"
#include "runtime/master/control/master_io.hpp"

namespace troupe {

/// A peer that is reached through an actor handle. The handle may be empty if the peer is never
/// used.
class ActorPeer final : public Peer {
 public:
  ActorPeer(Master::pointer self, caf::actor handle) : self_(self), handle_(std::move(handle)) {}

  PeerId id() const override { return PeerId{handle_ ? handle_.id() : 0}; }
  void watch() override { self_->monitor(handle_); }
  void tell(Notice notice) override;
  void ask(pb::Prepare request, Responder<pb::Prepared> responder) override;
  void ask(pb::Describe request, Responder<pb::Doing> responder) override;
  void ask(pb::ClosePass request, Responder<pb::PassClosed> responder) override;
  void ask(pb::Hold request, Responder<pb::Held> responder) override;
  void ask(pb::Capture request, Responder<pb::TableFiles> responder) override;
  void ask(pb::Save request, Responder<pb::SavedPartition> responder) override;
  void ask(pb::CheckFolder request, Responder<pb::Ready> responder) override;

 private:
  template <class Role, class Request, class Reply>
  void ask_role(Request request, Responder<Reply> responder);

  Master::pointer self_;
  caf::actor handle_;
};

/// Gives the master its actor's timers and its node's other roles. The disk thread is the node's
/// ledger writer, so disk work keeps its order with every commit.
class ActorIo final : public MasterIo {
 public:
  ActorIo(Master::pointer self, std::shared_ptr<Node> node) : self_(self), node_(std::move(node)) {}

  void after(Seconds delay, Callback then) override;
  void offload(Callback work, Callback then, OnFailure fail) override;
  void offload_source(Callback work, Callback then, OnFailure fail) override;
  void tell_kv_directory(pb::KvServers servers) override;
  bool has_kv_tables() const override;
  void exit_own_node() override;

 private:
  Master::pointer self_;
  std::shared_ptr<Node> node_;
  /// The worker for streams' sources. It is spawned when the first stream starts.
  Worker source_worker_;
};

}  // namespace troupe
