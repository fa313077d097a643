#include "runtime/kv/kv_connection.hpp"

namespace troupe {
namespace {

void call_on(Link& link, const KvConnection::Request& request, Link::Handler on_reply) {
  std::visit([&](const auto& own) { link.call(own.head, std::move(on_reply), own.payload); },
             request);
}

/// Returns the head of a push, or null if the request is a pull.
pb::KvPush* push_in(KvConnection::Request& request) {
  auto* push = std::get_if<KvPushRequest>(&request);
  return push != nullptr ? &push->head : nullptr;
}

}  // namespace

void KvConnection::call(Request request, Link::Handler on_reply) {
  const std::lock_guard lock(mutex_);
  if (!client_) return call_on(*link_, request, std::move(on_reply));
  if (pb::KvPush* push = push_in(request); push != nullptr && !push->has_client()) {
    push->set_client(*client_);
    push->set_sequence(++pushes_);
  }
  const Open& open = open_[++requests_] = {std::move(request), std::move(on_reply)};
  if (!breakage_) send(requests_, open.request);
}

void KvConnection::send(uint64_t number, const Request& request) {
  call_on(*link_, request,
          [self = shared_from_this(), number, round = round_](const Arrival& arrival) {
            self->answered(number, round, arrival);
          });
}

void KvConnection::answered(uint64_t number, uint64_t round, const Arrival& arrival) {
  std::unique_lock lock(mutex_);
  if (round != round_) return;
  if (arrival.hangup || (arrival.refusal && arrival.refusal->code == ErrorCode::kSendAgain)) {
    ++round_;
    breakage_ = arrival.hangup ? *arrival.hangup : Hangup{arrival.refusal->message};
    return link_->connection().close();
  }
  const auto open = open_.extract(number);
  lock.unlock();
  open.mapped().on_reply(arrival);
}

std::optional<Hangup> KvConnection::breakage() const {
  const std::lock_guard lock(mutex_);
  return breakage_;
}

void KvConnection::reconnect(std::shared_ptr<Link> link) {
  const std::lock_guard lock(mutex_);
  link_ = std::move(link);
  breakage_.reset();
  bool oldest = true;
  for (auto next = open_.begin(); next != open_.end() && !breakage_;) {
    auto& [number, open] = *next++;
    if (pb::KvPush* push = push_in(open.request); push != nullptr && push->client() == client_) {
      push->set_oldest(std::exchange(oldest, false));
    }
    send(number, open.request);
  }
}

void KvConnection::give_up(const Hangup& hangup) {
  std::unique_lock lock(mutex_);
  ++round_;
  client_.reset();
  breakage_.reset();
  link_->connection().close();
  const auto failed = std::exchange(open_, {});
  lock.unlock();
  Arrival arrival;
  arrival.hangup = hangup;
  for (const auto& [number, open] : failed) open.on_reply(arrival);
}

}  // namespace troupe
