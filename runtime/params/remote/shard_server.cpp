#include "runtime/params/remote/shard_server.hpp"

#include "runtime/kernels/denormals.hpp"
#include "runtime/params/exchange/hogwild.hpp"
#include "runtime/params/exchange/run_name.hpp"
#include "runtime/params/remote/wire_floats.hpp"

namespace troupe {

ShardReply ShardServer::serve(const ShardRequest& request) {
  const pb::PushPull& head = request.head;
  PayloadReader payload(request.payload);
  ShardReply reply;
  if (head.has_push()) {
    read_push(head.push(), head.bfloat16(), payload);
    PayloadReader rest = payload;
    for (const pb::TablePart& part : head.pull().tables()) rest.take<uint64_t>(part.keys());
    rest.require_end();
    reply.head.set_staleness(apply_push(head.push()));
  }
  if (head.has_pull()) pull(head.pull(), head.bfloat16(), payload, reply);
  return reply;
}

void ShardServer::require_own_tables(const Parts& parts) const {
  const auto fits = [](const pb::TablePart& part, const Table& table) {
    return !is_dense(table.spec) || part.keys() == 0;
  };
  if (!std::ranges::equal(parts, store_->tables().all, fits))
    throw Error("a trainer has another model's tables");
}

size_t ShardServer::floats_of(size_t table, size_t keys, bool sparse_only) const {
  const Table& own = store_->tables().all[table];
  return keys * own.spec.width() + (sparse_only ? 0 : own.matrix.size);
}

void ShardServer::read_push(const pb::Push& push, bool bfloat16, PayloadReader& payload) {
  require_own_tables(push.tables());
  for (size_t table = 0; table < exchange_.size(); ++table) {
    const pb::TablePart& part = push.tables(static_cast<int>(table));
    TableExchange& to = exchange_[table];
    to.keys.assign(payload.take<uint64_t>(part.keys()));
    const auto counts = payload.take<uint32_t>(part.keys());
    std::copy_n(counts.data(), counts.size(), to.keys.occurrences().data());
    const auto clicks = payload.take<uint32_t>(part.clicks() ? part.keys() : 0);
    to.clicks.assign(clicks.begin(), clicks.end());
    to.rate_factor = part.rate_factor();
    to.is_deferred = push.sparse_only() && is_dense(store_->tables().all[table].spec);
    const size_t floats = floats_of(table, part.keys(), push.sparse_only());
    const float* gradients = read_floats(payload, floats, bfloat16, to.gradients);
    if (bfloat16) continue;
    to.gradients.resize(floats);
    std::copy_n(gradients, floats, to.gradients.data());
  }
}

uint32_t ShardServer::apply_push(const pb::Push& push) {
  [[maybe_unused]] const FlushDenormals flush;
  const RowPins::Pin pin = store_->pin();
  store_->look_up(exchange_);
  return store_->push(run_of(push.run()), exchange_, {push.pulled().runs(), push.pulled().dense()});
}

void ShardServer::pull(const pb::Pull& pull, bool bfloat16, PayloadReader& payload,
                       ShardReply& reply) {
  require_own_tables(pull.tables());
  size_t floats = 0;
  for (size_t table = 0; const pb::TablePart& part : pull.tables()) {
    floats += floats_of(table, part.keys(), pull.sparse_only());
    exchange_[table++].keys.assign(payload.take<uint64_t>(part.keys()));
  }
  payload.require_end();
  if (floats > Payload::kMaxBytes / sizeof(float)) {
    throw Error(
        "one run needs more than {} MiB of weights from a shard\n  use more shards, or lower "
        "--batch-size or --push-every",
        Payload::kMaxBytes >> 20);
  }
  if (pull.has_run()) {
    const Version version = store_->open(run_of(pull.run()));
    reply.head.mutable_version()->set_runs(version.runs);
    reply.head.mutable_version()->set_dense(version.dense);
  }
  const RowPins::Pin pin = store_->pin();
  store_->pull(exchange_, pull.has_run() ? Unseen::kInitialValue : Unseen::kZeros);
  [[maybe_unused]] const HogwildReads racing;
  PayloadWriter weights;
  weights.reserve(floats * (bfloat16 ? sizeof(uint16_t) : sizeof(float)));
  for (size_t table = 0; table < exchange_.size(); ++table) {
    const TableExchange& from = exchange_[table];
    const pb::TableSpec& spec = store_->tables().all[table].spec;
    const size_t count = floats_of(table, from.keys.size(), pull.sparse_only());
    write_floats(weights, count, bfloat16, scratch_, [&, width = spec.width()](float* next) {
      if (is_dense(spec)) std::copy_n(from.matrix, count, next);
      for (const float* row : from.rows) next = copy_row(row, width, next);
    });
  }
  reply.payload = weights.finish();
}

}  // namespace troupe
