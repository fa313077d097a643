#include "actors/sim/kv_workload.hpp"

#include "runtime/sim/sim_disk.hpp"

namespace troupe {
namespace {

constexpr const char* kSumsTable = "sums";
constexpr size_t kPushes = 60;

}  // namespace

Program KvWorkload::client() {
  const auto start = [self = shared_from_this()](const Machine& machine) {
    self->machine_.emplace(machine);
    self->create_table();
    return Process();
  };
  return {"kv-client", start, true};
}

template <class Reply>
void KvWorkload::ask_master(const WireMessage& request, std::function<void(const Reply&)> then) {
  const std::shared_ptr<WireMessage> kept(request.New());
  kept->CheckTypeAndMergeFrom(request);
  const auto link = Link::dial(machine_->transport, master_);
  link->call(request, [=, this, later = machine_->after](const Arrival& arrival) {
    link->connection().close();
    if (arrival.hangup || arrival.refusal) {
      return later(Seconds(0.02), [=, this] { ask_master(*kept, then); });
    }
    Reply reply;
    arrival.parse(reply);
    then(reply);
  });
}

void KvWorkload::create_table() {
  pb::KvCreate create;
  create.mutable_table()->set_name(kSumsTable);
  create.mutable_table()->set_width(1);
  create.mutable_table()->set_rule("add");
  ask_master<pb::Ready>(create, [this](const pb::Ready&) {
    pb::KvOpen open;
    open.set_name(kSumsTable);
    ask_master<pb::KvTableSpec>(open, [this](const pb::KvTableSpec& table) {
      generation_ = table.generation();
      reconnect_all();
    });
  });
}

void KvWorkload::reconnect_all() {
  const auto is_broken = [](const auto& connection) { return connection->breakage().has_value(); };
  const auto look_again = [this] { machine_->after(Seconds(0.1), [this] { reconnect_all(); }); };
  if (is_done()) return;
  if (!connections_.empty() && std::ranges::none_of(connections_, is_broken)) return look_again();
  ask_master<pb::KvServers>(pb::KvHello(), [=, this](const pb::KvServers& servers) {
    for (const pb::NodeInfo& server : servers.nodes()) {
      const auto dial = [&] {
        return Link::dial(machine_->transport, Address::parse(server.address()));
      };
      if (server.rank() == connections_.size()) {
        connections_.push_back(std::make_shared<KvConnection>(dial(), machine_->id));
      } else if (is_broken(connections_.at(server.rank()))) {
        connections_[server.rank()]->reconnect(dial());
      }
    }
    if (acknowledged_.empty()) push();
    look_again();
  });
}

void KvWorkload::push() {
  constexpr size_t kMaxInFlight = 8;
  const size_t row = acknowledged_.size();
  if (row == kPushes) return;
  const bool waits = row - answered_ == kMaxInFlight;
  machine_->after(Seconds(waits ? 0.05 : 0.002 * simulation_.random().unit()), [this] { push(); });
  if (waits) return;
  acknowledged_.push_back(false);
  pb::KvPush request;
  request.set_table(kSumsTable);
  request.set_generation(generation_);
  request.set_ids_in_payload(1);
  PayloadWriter payload;
  payload.extend<uint64_t>(1)[0] = row;
  payload.extend<float>(1)[0] = 1;
  connections_[row % connections_.size()]->call(
      KvPushRequest{request, payload.finish()}, [this, row](const Arrival& reply) {
        acknowledged_[row] = !reply.refusal;
        simulation_.check(
            !reply.refusal || reply.refusal->message.find(kInjected) != std::string::npos,
            "a push was refused: " + reply.refusal.value_or(Refusal()).message);
        if (++answered_ < kPushes) return;
        for (size_t server = 0; server < connections_.size(); ++server) read_back(server);
      });
}

void KvWorkload::read_back(size_t server) {
  pb::KvPull pull;
  pull.set_table(kSumsTable);
  pull.set_generation(generation_);
  std::vector<uint64_t> ids;
  for (size_t row = server; row < kPushes; row += connections_.size()) ids.push_back(row);
  PayloadWriter payload;
  payload.append<uint64_t>(ids);
  connections_[server]->call(
      KvPullRequest{pull, payload.finish()}, [this, server, ids](const Arrival& reply) {
        if (reply.refusal)
          return machine_->after(Seconds(0.1), [this, server] { read_back(server); });
        KvPullReply rows;
        reply.parse(rows);
        for (size_t i = 0; const float sum : PayloadReader(rows.payload).take<float>(ids.size())) {
          const uint64_t id = ids[i++];
          simulation_.check(sum == 1 || (sum == 0 && !acknowledged_[id]),
                            fmt::format("push {} was applied {} times", id, sum));
        }
        ++checked_;
      });
}

}  // namespace troupe
