#include "runtime/clients/kv_client.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include "runtime/base/hash.hpp"
#include "runtime/clients/kv_calls.hpp"
#include "runtime/clients/kv_reconnector.hpp"
#include "runtime/clients/master_caller.hpp"
#include "runtime/clients/stderr_logs.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/host/posix_disk.hpp"
#include "runtime/kv/initial_rows.hpp"
#include "runtime/kv/ip_config.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe {

class KvClient::Parts {
 public:
  explicit Parts(const KvOptions& options) : wait_limit_(options.timeout), check_(options.check) {
    if (options.master.empty() == options.ip_config.empty()) {
      throw UsageError("a KvClient needs either `master` or `ip_config`");
    }
    PosixDisk disk;
    const IpConfig config =
        options.master.empty() ? read_ip_config(disk, options.ip_config) : IpConfig();
    address_ = options.master.empty() ? config.servers[0].address : Address::parse(options.master);
    MasterCaller master(transport_.emplace(options.security), address_, wait_limit_, check_);
    master.ask<pb::ClusterStatus>(pb::StatusRequest());
    master_ = master.link();
    const pb::KvServers servers = await_servers(master);
    calls_.emplace(*transport_, address_, servers, WaitLimit{wait_limit_, check_});
    if (servers.durable())
      reconnector_.emplace(*transport_, address_, calls_->connections(), wait_limit_);

    pb::KvJoin join;
    join.set_clients(options.clients > 0 ? options.clients : std::max(config.clients, 1U));
    alone_ = join.clients() == 1;
    join.set_name(fmt::format("pid {} on {}", ::getpid(), host_name()));
    join.set_seconds(wait_limit_.count());
    const std::vector<uint32_t> here = calls_->greet();
    if (options.machine) calls_->placement().check_machine(*options.machine);
    for (const uint32_t machine : options.machine ? std::vector{*options.machine} : here) {
      join.add_machines(machine);
    }
    seat_ = ask<pb::KvSeat>(join);
  }

  const pb::KvSeat& seat() const { return seat_; }
  KvCalls& calls() { return *calls_; }

  /// Asks the master on this client's original connection. It never reconnects, because the master
  /// identifies a client by its connection.
  template <class Reply>
  Reply ask(const WireMessage& request) {
    // When a wait runs out, the master normally refuses the request and says why. The client waits
    // a little longer, so that its own limit applies only if the master does not answer.
    constexpr Seconds kGrace{5};
    try {
      auto reply = master_->ask<Reply>(request);
      if (WaitLimit{wait_limit_ + kGrace, check_}.until_ready(reply)) return reply.get();
      throw LinkError({"it gives no answer"});
    } catch (const LinkError& error) {
      throw Error("lost the master at {}: {}", address_.text(), error.what());
    }
  }

  /// Asks the master something that does not depend on which client asks. If the store is durable
  /// and the original connection has ended, it waits for the master on a new connection.
  template <class Reply>
  Reply ask_on_any_connection(const WireMessage& request) {
    if (!reconnector_ || !master_->has_ended()) return ask<Reply>(request);
    MasterCaller master(*transport_, address_, wait_limit_, check_);
    master.ask<pb::KvServers>(pb::KvHello());
    auto reply = master.ask<Reply>(request);
    master.link()->connection().close();
    return reply;
  }

  const pb::KvTableSpec& table(const std::string& name) {
    const std::lock_guard lock(tables_mutex_);
    if (const auto known = tables_.find(name); known != tables_.end()) return known->second;
    pb::KvOpen open;
    open.set_name(name);
    auto spec = ask_on_any_connection<pb::KvTableSpec>(open);
    if (spec.servers() != calls_->placement().servers()) throw Error("{}", kResized);
    return tables_.emplace(name, std::move(spec)).first->second;
  }

  void barrier() {
    const std::lock_guard lock(barrier_mutex_);
    calls_->drain();
    if (alone_ && reconnector_) return;
    pb::KvBarrier request;
    request.set_seconds(wait_limit_.count());
    try {
      ask<pb::KvSeat>(request);
    } catch (const Error&) {
      throw;
    } catch (...) {
      // The wait was interrupted. Disconnect, or the master would still count this client as
      // waiting.
      master_->connection().close();
      throw;
    }
  }

 private:
  pb::KvServers await_servers(MasterCaller& master) {
    auto servers = master_->ask<pb::KvServers>(pb::KvHello());
    if (WaitLimit{wait_limit_, check_}.until_ready(servers)) return servers.get();
    throw Error("after {:g} s the master at {} is still {}", wait_limit_.count(), address_.text(),
                master.ask<pb::ClusterStatus>(pb::StatusRequest()).job().doing());
  }

  Seconds wait_limit_;
  std::function<void()> check_;
  Address address_;
  std::optional<KvCalls> calls_;
  /// The transport is declared after `calls_` so that it is destroyed first. Its last callbacks
  /// still use `calls_`.
  std::optional<TcpTransport> transport_;
  std::optional<KvReconnector> reconnector_;
  std::shared_ptr<Link> master_;
  bool alone_ = false;
  pb::KvSeat seat_;
  std::mutex tables_mutex_;
  std::map<std::string, pb::KvTableSpec> tables_;
  std::mutex barrier_mutex_;
};

KvClient::KvClient(const KvOptions& options) : parts_(std::make_unique<Parts>(options)) {}

KvClient::~KvClient() {
  try {
    parts_->calls().drain();
  } catch (const std::exception& error) {
    spdlog::warn(error.what());
  }
}

uint32_t KvClient::id() const { return parts_->seat().id(); }

std::optional<uint32_t> KvClient::machine() const {
  const pb::KvSeat& seat = parts_->seat();
  return seat.has_machine() ? std::optional(seat.machine()) : std::nullopt;
}

uint32_t KvClient::machines() const { return parts_->calls().placement().machines(); }

void KvClient::create(const KvTable& table) {
  pb::KvCreate create;
  pb::KvTableSpec& spec = *create.mutable_table();
  spec.set_name(table.name);
  spec.set_width(table.width);
  spec.set_rule(table.rule);
  *spec.mutable_settings() = table.settings;
  spec.set_init_range(table.init_range);
  spec.set_state(table.state);
  spec.set_servers(parts_->calls().placement().servers());
  spec.mutable_book()->Add(table.book.begin(), table.book.end());
  parts_->ask_on_any_connection<pb::Ready>(create);
}

uint32_t KvClient::width(const std::string& table) { return parts_->table(table).width(); }

void KvClient::init_data(const std::string& table, Values rows, std::optional<uint32_t> machine,
                         std::span<const int64_t> global_to_local) {
  const pb::KvTableSpec& spec = parts_->table(table);
  if (machine) parts_->calls().placement().check_machine(*machine);
  const InitialRows initial = initial_rows(spec, rows.size(), machine, global_to_local);
  constexpr size_t kFloatsInPush = size_t{4} << 20;
  const size_t width = spec.width();
  std::vector<float> values;
  for (size_t first = 0, end = 0; first < initial.ids.size(); first = end) {
    values.clear();
    for (; end < initial.ids.size() && values.size() < kFloatsInPush; ++end) {
      const Values row = rows.subspan(initial.rows[end] * width, width);
      values.insert(values.end(), row.begin(), row.end());
    }
    assign(table, Ids(initial.ids).subspan(first, end - first), values);
  }
}

void KvClient::assign(const std::string& table, Ids ids, Values values) {
  KvCalls& calls = parts_->calls();
  calls.await(calls.push(parts_->table(table), ids, values, KvCalls::Push::kInitial));
}

std::vector<float> KvClient::pull(const std::string& table, Ids ids) {
  return parts_->calls().await(pull_async(table, ids));
}

void KvClient::push(const std::string& table, Ids ids, Values values) {
  KvCalls& calls = parts_->calls();
  calls.await(calls.push(parts_->table(table), ids, values, KvCalls::Push::kBlocking));
}

void KvClient::push_once(const std::string& name, const std::string& table, Ids ids,
                         Values values) {
  KvCalls& calls = parts_->calls();
  calls.await(calls.push(parts_->table(table), ids, values, KvCalls::Push::kBlocking,
                         stable_hash(name, stable_hash(table))));
}

std::future<std::vector<float>> KvClient::pull_async(const std::string& table, Ids ids) {
  return parts_->calls().pull(parts_->table(table), ids);
}

std::future<void> KvClient::push_async(const std::string& table, Ids ids, Values values) {
  return parts_->calls().push(parts_->table(table), ids, values, KvCalls::Push::kAsync);
}

void KvClient::flush() { parts_->calls().drain(); }

void KvClient::barrier() { parts_->barrier(); }

void KvClient::shut_down() {
  parts_->calls().drain();
  parts_->ask_on_any_connection<pb::Ready>(pb::Stop());
}

}  // namespace troupe
