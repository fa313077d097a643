#include "actors/roles/master/actor_io.hpp"

#include "runtime/kv/kv_placement.hpp"

namespace troupe {

void ActorPeer::tell(Notice notice) {
  const auto send = [this]<class Message>(Message& message) {
    constexpr bool kForShard =
        std::same_as<Message, pb::Prune> || std::same_as<Message, pb::DropTables>;
    using Role = std::conditional_t<kForShard, Shard, Member>;
    troupe::tell(self_, caf::actor_cast<Role>(handle_), std::move(message));
  };
  std::visit(send, notice);
}

template <class Role, class Request, class Reply>
void ActorPeer::ask_role(Request request, Responder<Reply> responder) {
  troupe::ask(
      self_, caf::actor_cast<Role>(handle_), std::move(request),
      [answer = std::move(responder.answer)](Reply& reply) { answer(std::move(reply)); },
      [refuse = std::move(responder.refuse)](const Refusal& refusal) { refuse(refusal); });
}

void ActorPeer::ask(pb::Prepare request, Responder<pb::Prepared> responder) {
  ask_role<Member>(std::move(request), std::move(responder));
}

void ActorPeer::ask(pb::Describe request, Responder<pb::Doing> responder) {
  ask_role<Member>(std::move(request), std::move(responder));
}

void ActorPeer::ask(pb::ClosePass request, Responder<pb::PassClosed> responder) {
  ask_role<Shard>(std::move(request), std::move(responder));
}

void ActorPeer::ask(pb::Hold request, Responder<pb::Held> responder) {
  ask_role<Shard>(std::move(request), std::move(responder));
}

void ActorPeer::ask(pb::Capture request, Responder<pb::TableFiles> responder) {
  ask_role<Shard>(std::move(request), std::move(responder));
}

void ActorPeer::ask(pb::Save request, Responder<pb::SavedPartition> responder) {
  ask_role<Shard>(std::move(request), std::move(responder));
}

void ActorPeer::ask(pb::CheckFolder request, Responder<pb::Ready> responder) {
  ask_role<Shard>(std::move(request), std::move(responder));
}

void ActorIo::after(Seconds delay, Callback then) {
  troupe::after(self_, std::chrono::ceil<std::chrono::milliseconds>(delay), std::move(then));
}

void ActorIo::offload(Callback work, Callback then, OnFailure fail) {
  ask(
      self_, node_->ledger_writer, Chore{std::move(work)},
      [then = std::move(then)](const pb::Ready&) { then(); }, std::move(fail));
}

void ActorIo::offload_source(Callback work, Callback then, OnFailure fail) {
  if (!source_worker_) source_worker_ = node_->spawn_worker();
  ask(
      self_, source_worker_, Chore{std::move(work)},
      [then = std::move(then)](const pb::Ready&) { then(); }, std::move(fail));
}

void ActorIo::tell_kv_directory(pb::KvServers servers) {
  tell(self_, node_->board.installed<KvDirectory>(), std::move(servers));
}

bool ActorIo::has_kv_tables() const {
  return node_->ledger && !node_->ledger->keys(kTablePrefix).empty();
}

void ActorIo::exit_own_node() {
  tell(self_, node_->reach<Member>(node_->settings.info), pb::Exit());
}

}  // namespace troupe
