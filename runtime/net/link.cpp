#include "runtime/net/link.hpp"

#include "runtime/base/little_endian.hpp"

namespace troupe {
namespace {

/// Builds a frame's head from the envelope's length as four bytes, the envelope, and the message if
/// there is one. Returns an empty head if the frame would be too long to send.
Bytes head_of(const pb::Envelope& envelope, const WireMessage* message, size_t payload_bytes) {
  const auto length = static_cast<uint32_t>(envelope.ByteSizeLong());
  const size_t size = sizeof length + length + (message != nullptr ? message->ByteSizeLong() : 0);
  if (size + payload_bytes > Connection::kMaxFrameBytes) return {};
  Bytes head(size);
  std::memcpy(head.data(), &length, sizeof length);
  uint8_t* body =
      envelope.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(&head[sizeof length]));
  if (message != nullptr) message->SerializeWithCachedSizesToArray(body);
  return head;
}

Refusal too_long(const WireMessage& message) {
  return {fmt::format("a message ({}) would take more than {} MiB", message.GetTypeName(),
                      Connection::kMaxFrameBytes >> 20)};
}

Arrival ended(const Hangup& hangup) {
  Arrival arrival;
  arrival.hangup = hangup;
  return arrival;
}

}  // namespace

void Arrival::parse(WireMessage& message) const {
  if (hangup) throw LinkError(*hangup);
  if (refusal) throw Error(*refusal);
  if (type != message.GetTypeName() ||
      !message.ParseFromArray(body.data(), static_cast<int>(body.size()))) {
    throw Error("a message cannot be read as {}", message.GetTypeName());
  }
}

void Link::start(const std::shared_ptr<Link>& link, Handler handle) {
  link->handle_ = std::move(handle);
  link->connection_->start(link);
}

std::shared_ptr<Link> Link::dial(Transport& transport, const Address& address) {
  auto link = std::make_shared<Link>(transport.connect(address));
  start(link, [](const Arrival&) {});
  return link;
}

bool Link::send(pb::Envelope::Kind kind, uint64_t call, const WireMessage& message,
                Payload payload) {
  pb::Envelope envelope;
  envelope.set_kind(kind);
  envelope.set_call(call);
  envelope.set_type(message.GetTypeName());
  Bytes head = head_of(envelope, &message, payload.size());
  if (head.empty()) return false;
  connection_->send({std::move(head), std::move(payload)});
  return true;
}

void Link::call(const WireMessage& request, Handler on_reply, Payload payload) {
  std::unique_lock lock(mutex_);
  if (hangup_) {
    lock.unlock();
    return on_reply(ended(*hangup_));
  }
  const uint64_t call = ++last_call_;
  pending_[call] = std::move(on_reply);
  lock.unlock();
  if (send(pb::Envelope::REQUEST, call, request, std::move(payload))) return;
  Arrival refused;
  refused.refusal = too_long(request);
  if (const Handler handler = take_handler(call)) handler(refused);
}

void Link::reply(uint64_t call, const WireMessage& reply, Payload payload) {
  if (!send(pb::Envelope::REPLY, call, reply, std::move(payload))) refuse(call, too_long(reply));
}

void Link::refuse(uint64_t call, const Refusal& refusal) {
  pb::Envelope envelope;
  envelope.set_kind(pb::Envelope::REFUSAL);
  envelope.set_call(call);
  envelope.set_refusal(refusal.message);
  envelope.set_refusal_code(static_cast<uint32_t>(refusal.code));
  connection_->send({head_of(envelope, nullptr, 0), {}});
}

bool Link::has_ended() const {
  const std::lock_guard lock(mutex_);
  return hangup_.has_value();
}

Link::Handler Link::take_handler(uint64_t call) {
  const std::lock_guard lock(mutex_);
  auto entry = pending_.extract(call);
  return entry ? std::move(entry.mapped()) : nullptr;
}

void Link::receive(std::string_view head, Payload payload) {
  constexpr size_t kStart = sizeof(uint32_t);
  const size_t size = head.size() < kStart ? head.size() : load_number<uint32_t>(head);
  pb::Envelope envelope;
  if (kStart + size > head.size() ||
      !envelope.ParseFromArray(head.data() + kStart, static_cast<int>(size))) {
    throw Error("it sent a frame that cannot be read");
  }
  const pb::Envelope::Kind kind = envelope.kind();
  Arrival arrival;
  arrival.type = envelope.type();
  arrival.body = head.substr(kStart + size);
  arrival.payload = std::move(payload);
  if (kind == pb::Envelope::REQUEST) arrival.call = envelope.call();
  if (kind == pb::Envelope::REFUSAL) {
    arrival.refusal = Refusal{envelope.refusal(), static_cast<ErrorCode>(envelope.refusal_code())};
  }
  if (kind == pb::Envelope::REQUEST || kind == pb::Envelope::NOTICE) return handle_(arrival);
  if (const Handler handler = take_handler(envelope.call())) handler(arrival);
}

void Link::closed(const Hangup& hangup) {
  const Arrival arrival = ended(hangup);
  std::exchange(handle_, nullptr)(arrival);
  std::unique_lock lock(mutex_);
  hangup_ = hangup;
  const auto pending = std::exchange(pending_, {});
  lock.unlock();
  for (const auto& [call, handler] : pending) handler(arrival);
}

}  // namespace troupe
