#include "runtime/params/remote/shard_server.hpp"

#include "runtime/base/proto_arrays.hpp"
#include "runtime/kernels/denormals.hpp"
#include "runtime/params/exchange/hogwild.hpp"
#include "runtime/params/exchange/run_name.hpp"

namespace troupe {

void ShardServer::take_keys(const google::protobuf::RepeatedPtrField<pb::TablePart>& parts) {
  if (std::cmp_not_equal(parts.size(), exchange_.size())) {
    throw Error("a trainer has another model's tables");
  }
  for (size_t table = 0; const pb::TablePart& part : parts) {
    exchange_[table++].keys.assign(view(part.keys()));
  }
}

pb::Rows ShardServer::pull(const pb::Pull& pull) {
  take_keys(pull.tables());
  pb::Rows rows;
  if (pull.has_run()) rows.set_version(static_cast<uint64_t>(store_->open(run_of(pull.run()))));
  const RowPins::Pin pin = store_->pin();
  store_->pull(exchange_, pull.has_run() ? Unseen::kInitialValue : Unseen::kZeros);
  [[maybe_unused]] const HogwildReads racing;
  for (size_t i = 0; i < exchange_.size(); ++i) {
    const Table& table = store_->tables().all[i];
    auto& values = *rows.add_tables()->mutable_values();
    if (!is_dense(table.spec)) {
      const size_t width = table.spec.width();
      float* next = extend(values, exchange_[i].rows.size() * width);
      for (const float* row : exchange_[i].rows) next = std::copy_n(row, width, next);
    } else if (!pull.sparse_only()) {
      std::copy_n(table.matrix.weights(), table.matrix.size, extend(values, table.matrix.size));
    }
  }
  return rows;
}

pb::Pushed ShardServer::push(const pb::Push& push) {
  [[maybe_unused]] const FlushDenormals flush;
  take_keys(push.tables());
  for (size_t i = 0; i < exchange_.size(); ++i) {
    const Table& table = store_->tables().all[i];
    const pb::TablePart& part = push.tables(static_cast<int>(i));
    TableExchange& to = exchange_[i];
    const size_t floats =
        is_dense(table.spec) ? table.matrix.size : to.keys.size() * table.spec.width();
    if (view(part.values()).size() != floats || part.counts_size() != part.keys_size() ||
        (!part.clicks().empty() && part.clicks_size() != part.keys_size())) {
      throw Error("a push does not fit table {}", quote(table.spec.name()));
    }
    std::ranges::copy(view(part.counts()), to.keys.occurrences().begin());
    to.clicks.assign(part.clicks().begin(), part.clicks().end());
    to.rate_factor = part.rate_factor();
    to.gradients.resize(floats);
    std::copy_n(part.values().data(), floats, to.gradients.data());
  }
  const RowPins::Pin pin = store_->pin();
  store_->look_up(exchange_);
  pb::Pushed pushed;
  pushed.set_staleness(store_->push(run_of(push.run()), exchange_, Version{push.pulled_version()}));
  return pushed;
}

}  // namespace troupe
