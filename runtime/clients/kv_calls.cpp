#include "runtime/clients/kv_calls.hpp"

#include <set>

#include "runtime/base/random.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/kv/kv_rows.hpp"
#include "runtime/net/node_info.hpp"

namespace troupe {
namespace {

/// The overhead that is counted for each message, so that the number of tiny messages in flight is
/// limited too.
constexpr size_t kMessageBytes = 1024;

size_t bytes_of_request(const pb::KvTableSpec& table, size_t ids) {
  return kMessageBytes + ids * (sizeof(uint64_t) + table.width() * sizeof(float));
}

/// Calls `visit(first position, count)` for each stretch of consecutive positions.
template <class Visit>
void for_each_stretch(std::span<const size_t> positions, Visit visit) {
  for (size_t first = 0, end = 1; first < positions.size(); first = end++) {
    while (end < positions.size() && positions[end] == positions[end - 1] + 1) ++end;
    visit(positions[first], end - first);
  }
}

/// Returns the head of a request for `piece`, and adds the piece's ids to `payload`.
template <class Head>
Head begin_request(const pb::KvTableSpec& table, std::span<const uint64_t> ids,
                   const KvPlacement::Piece& piece, PayloadWriter& payload) {
  Head head;
  head.set_table(table.name());
  head.set_generation(table.generation());
  uint64_t* next = payload.extend<uint64_t>(piece.positions.size()).data();
  for (const size_t position : piece.positions) *next++ = ids[position];
  return head;
}

/// The result of one call, which the handlers of its pieces share. The promise is fulfilled when
/// the last of them releases it.
template <class Result>
struct CallResult {
  CallResult() = default;
  CallResult(const CallResult&) = delete;
  CallResult& operator=(const CallResult&) = delete;
  ~CallResult() {
    if (failure) {
      promise.set_exception(std::make_exception_ptr(*failure));
    } else if constexpr (std::is_void_v<Result>) {
      promise.set_value();
    } else {
      promise.set_value(std::move(values));
    }
  }

  void note(const Error& error) {
    std::call_once(failed, [&] { failure = error; });
  }

  std::promise<Result> promise;
  std::vector<float> values;
  std::once_flag failed;
  std::optional<Error> failure;
};

}  // namespace

KvCalls::KvCalls(Transport& transport, const Address& master, const pb::KvServers& servers,
                 WaitLimit wait_limit)
    : servers_(servers), placement_(servers), wait_limit_(std::move(wait_limit)) {
  const auto client = servers.durable() ? std::optional(fresh_id()) : std::nullopt;
  for (const pb::NodeInfo& server : servers.nodes()) {
    links_.push_back(Link::dial(transport, Address::parse(server.address()).seen_by(master)));
    connections_.push_back(std::make_shared<KvConnection>(links_.back(), client));
  }
}

std::vector<uint32_t> KvCalls::greet() {
  std::set<uint32_t> machines;
  for (const pb::NodeInfo& server : servers_.nodes()) {
    Link& link = *links_.at(server.rank());
    try {
      await(link.ask<pb::Doing>(pb::Describe()));
    } catch (const Error& error) {
      throw Error("cannot reach {}: {}", node_name(server), error.what());
    }
    if (link.connection().is_local()) machines.insert(server.machine());
  }
  return {machines.begin(), machines.end()};
}

void KvCalls::send(uint32_t server, KvConnection::Request request, size_t bytes, Link::Handler done,
                   std::function<void(const Error&)> fail) {
  {
    std::unique_lock lock(mutex_);
    await_room(lock, kMaxBytesInFlight - 1);
    bytes_in_flight_ += bytes;
  }
  connections_[server]->call(std::move(request), [=, this, done = std::move(done),
                                                  fail = std::move(fail)](const Arrival& reply) {
    try {
      done(reply);
    } catch (const Error& error) {
      fail(Error("{}: {}", node_name(servers_.nodes(static_cast<int>(server))), error.what()));
    }
    const std::lock_guard lock(mutex_);
    bytes_in_flight_ -= bytes;
    room_.notify_all();
  });
}

std::future<std::vector<float>> KvCalls::pull(const pb::KvTableSpec& table,
                                              std::span<const uint64_t> ids) {
  const size_t width = table.width();
  auto pieces = placement_.split(table, ids);
  const auto outcome = std::make_shared<CallResult<std::vector<float>>>();
  auto result = outcome->promise.get_future();
  outcome->values.resize(ids.size() * width);
  for (KvPlacement::Piece& piece : pieces) {
    PayloadWriter payload;
    KvPullRequest request{begin_request<pb::KvPull>(table, ids, piece, payload), payload.finish()};
    const size_t bytes = bytes_of_request(table, piece.positions.size());
    auto place = [outcome, width, positions = std::move(piece.positions)](const Arrival& reply) {
      KvPullReply rows;
      reply.parse(rows);
      const auto values = PayloadReader(rows.payload).take_rest<float>();
      if (values.size() != positions.size() * width) throw Error("its reply has the wrong size");
      const float* next = values.data();
      for_each_stretch(positions, [&](size_t at, size_t count) {
        std::copy_n(next, count * width, &outcome->values[at * width]);
        next += count * width;
      });
    };
    send(piece.server, std::move(request), bytes, std::move(place),
         [outcome](const Error& error) { outcome->note(error); });
  }
  return result;
}

std::future<void> KvCalls::push(const pb::KvTableSpec& table, std::span<const uint64_t> ids,
                                std::span<const float> values, Push kind,
                                std::optional<uint64_t> name) {
  const size_t width = table.width();
  require_rows(table.name(), width, ids.size(), values.size());
  const auto outcome = std::make_shared<CallResult<void>>();
  auto result = outcome->promise.get_future();
  const auto acknowledge = [](const Arrival& reply) {
    pb::Ready ready;
    reply.parse(ready);
  };
  const auto fail = [this, outcome, kind](const Error& error) {
    outcome->note(error);
    const std::lock_guard lock(mutex_);
    if (kind == Push::kAsync && !lost_push_) lost_push_ = error;
  };
  std::map<uint32_t, uint64_t> pieces_by_server;
  for (const KvPlacement::Piece& piece : placement_.split(table, ids)) {
    const size_t bytes = bytes_of_request(table, piece.positions.size());
    PayloadWriter payload;
    payload.reserve(bytes - kMessageBytes);
    auto request = begin_request<pb::KvPush>(table, ids, piece, payload);
    request.set_ids_in_payload(static_cast<uint32_t>(piece.positions.size()));
    if (name) {
      // Each piece poses as the only push of a client whose number follows from `name`. So the
      // server drops a repeat, whichever client sends it.
      request.set_client(
          Random{*name, table.generation(), pieces_by_server[piece.server]++}.next());
      request.set_sequence(1);
    }
    request.set_initial(kind == Push::kInitial);
    float* next = payload.extend<float>(piece.positions.size() * width).data();
    for_each_stretch(piece.positions, [&](size_t at, size_t count) {
      next = std::copy_n(&values[at * width], count * width, next);
    });
    send(piece.server, KvPushRequest{std::move(request), payload.finish()}, bytes, acknowledge,
         fail);
  }
  return result;
}

void KvCalls::drain() {
  std::unique_lock lock(mutex_);
  await_room(lock, 0);
  if (const auto lost = std::exchange(lost_push_, std::nullopt)) {
    throw Error("an earlier push failed: {}", lost->what());
  }
}

void KvCalls::await_room(std::unique_lock<std::mutex>& lock, size_t most_in_flight) {
  const auto has_room = [&] { return bytes_in_flight_ <= most_in_flight; };
  if (!wait_limit_.until([&](auto pause) { return room_.wait_for(lock, pause, has_room); }))
    time_out();
}

void KvCalls::time_out() const {
  throw Error("a server has not answered in {:g} s", wait_limit_.time.count());
}

}  // namespace troupe
