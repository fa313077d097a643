#include "runtime/params/remote/shard_router.hpp"

#include <bit>
#include <cmath>

#include "runtime/kernels/bfloat16.hpp"
#include "runtime/params/remote/shard_server.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/small_store.hpp"

namespace troupe::test {
namespace {

/// SmallStore's model a second time, on two shards.
struct TwoShards : SmallStore {
  TwoShards() {
    for (const uint32_t rank : {0U, 1U}) {
      servers.emplace_back(std::make_shared<ParameterStore>(specs(), StoreSettings::of(job),
                                                            OwnedPartitions{rank, 2}));
    }
    exchange[0].keys.add(keys, numbers.data());
  }

  static RunId run(uint32_t index) { return {1, TaskId{0}, index, 0, 1}; }

  /// Serves what the router has, and returns how many bytes the replies' payloads have.
  size_t trade(ShardRouter& router) {
    std::vector<ShardReply> replies;
    size_t bytes = 0;
    for (const ShardRequest& request : router.finish()) {
      replies.push_back(servers[replies.size()].serve(request));
      bytes += replies.back().payload.size();
    }
    router.take(std::move(replies), exchange);
    return bytes;
  }

  void set_gradients(float gradient) {
    exchange[0].gradients.assign(2 * exchange[0].keys.size(), gradient);
    exchange[1].gradients.assign(kDenseFloats, gradient);
  }

  std::vector<ShardServer> servers;
  std::vector<uint64_t> keys{1, 2, 3, 4, 5, 6, 1, 1};
  std::vector<uint32_t> numbers = std::vector<uint32_t>(keys.size());
  Exchange exchange{2};
};

}  // namespace

TEST_CASE_FIXTURE(TwoShards, "a push and the next pull give the weights that one store would") {
  ShardRouter router(specs(), job, 2, 0);
  router.add_pull(exchange, run(0));
  CHECK(trade(router) == (6 * 2 + kDenseFloats) * sizeof(float));
  set_gradients(0.3F);
  router.add_push(exchange, run(0));
  router.add_pull(exchange, run(1));
  trade(router);

  train(0, keys, 0.3F);
  const Exchange wanted = pull(keys);
  for (size_t i = 0; i < 6; ++i)
    CHECK(std::equal(wanted[0].rows[i], wanted[0].rows[i] + 2, exchange[0].rows[i]));
  CHECK(std::equal(wanted[1].matrix, wanted[1].matrix + kDenseFloats, exchange[1].matrix));
}

TEST_CASE_FIXTURE(TwoShards, "bfloat16 halves the bytes in training, and scoring stays exact") {
  job.set_wire_precision("bf16");
  ShardRouter router(specs(), job, 2, 0);
  router.add_pull(exchange, run(0));
  CHECK(trade(router) == (6 * 2 + kDenseFloats) * sizeof(uint16_t));
  CHECK(std::abs(exchange[0].rows[2][0] - weight(3)) <= std::abs(weight(3)) / 256);
  CHECK(std::abs(exchange[1].matrix[kDenseFloats - 1] - last_dense_weight()) <=
        std::abs(last_dense_weight()) / 256);
  set_gradients(0.25F);
  router.add_push(exchange, run(0));
  router.add_pull(exchange, run(1));
  trade(router);

  train(0, keys, 0.25F);
  router.set_stage(1);
  router.add_pull(exchange, std::nullopt);
  trade(router);
  CHECK(exchange[0].rows[2][0] == weight(3));
  CHECK(exchange[1].matrix[kDenseFloats - 1] == last_dense_weight());
}

TEST_CASE_FIXTURE(TwoShards, "a copy of the dense weights is lent only as often as is allowed") {
  const auto shared = std::make_shared<SharedDense>();
  shared->set_loans(2);
  const auto pulls_dense = [&](uint32_t stage, std::optional<RunId> name) {
    ShardRouter router(specs(), job, 2, 0, shared);
    router.set_stage(stage);
    router.add_pull(exchange, name);
    const bool pulled = trade(router) > kDenseFloats;
    CHECK(exchange[1].matrix[kDenseFloats - 1] == last_dense_weight());
    return pulled;
  };
  for (uint32_t i = 0; i < 5; ++i) CHECK(pulls_dense(1, run(i)) == (i % 3 == 0));
  for (uint32_t i = 0; i < 5; ++i) CHECK(pulls_dense(2, std::nullopt) == (i == 0));
}

TEST_CASE_FIXTURE(TwoShards, "a shard refuses a request that does not fit, and changes nothing") {
  ShardRouter router(specs(), job, 2, 0);
  router.add_pull(exchange, run(0));
  const std::vector<ShardRequest> pulls = router.finish();
  CHECK(error_of([&] { servers[0].serve(pulls[1]); }) == Has{"is not on shard 0"});
  const ShardReply before = servers[0].serve(pulls[0]);
  router.take({before, servers[1].serve(pulls[1])}, exchange);

  set_gradients(1);
  router.add_push(exchange, run(0));
  const ShardRequest push = router.finish()[0];
  const auto error_if = [&](const std::function<void(pb::Push&)>& change) {
    ShardRequest changed = push;
    change(*changed.head.mutable_push());
    return error_of([&] { servers[0].serve(changed); });
  };
  CHECK(error_if([](pb::Push& own) { own.set_sparse_only(true); }) == Has{"more values"});
  CHECK(error_if([](pb::Push& own) { own.mutable_tables(0)->set_keys(UINT32_MAX); }) ==
        Has{"fewer values"});
  CHECK(error_if([](pb::Push& own) { own.add_tables(); }) == Has{"another model's tables"});
  CHECK((servers[0].serve(pulls[0]).payload.bytes() == before.payload.bytes()));
}

TEST_CASE("a shard refuses a pull whose answer would be too large, before it takes the memory") {
  TableSpecs specs(1);
  specs[0].set_width(1 << 20);
  specs[0].set_init_range(1);
  const pb::Job job = SmallStore::make_job("sgd", 1);
  ShardRouter router(specs, job, 1, 0);
  Exchange exchange(1);
  exchange[0].keys.assign(std::vector<uint64_t>(100'000));
  router.add_pull(exchange, RunId{});
  ShardServer server(std::make_shared<ParameterStore>(specs, StoreSettings::of(job)));
  CHECK(error_of([&] { server.serve(router.finish()[0]); }) == Has{"more than 512 MiB"});
}

TEST_CASE("a float is narrowed to the nearest bfloat16, and a tie to the even one") {
  const float step = 1.0F / 128;
  std::vector<float> values{1 + step / 2,
                            1 + 3 * step / 2,
                            -0.0F,
                            INFINITY,
                            std::bit_cast<float>(0x7f800001U),
                            std::bit_cast<float>(0xffffffffU)};
  const size_t special = values.size();
  for (Random random{1}; values.size() < 1003;)
    values.push_back(std::ldexp(static_cast<float>(random.unit()) - 0.5F,
                                static_cast<int>(random.below(80)) - 40));
  std::vector<uint16_t> narrow(values.size());
  std::vector<float> back(values.size());
  narrow_to_bfloat16(values, narrow.data());
  widen_from_bfloat16(narrow, back.data());
  CHECK(std::vector(back.begin(), back.begin() + 4) ==
        std::vector<float>{1, 1 + 2 * step, 0, INFINITY});
  CHECK((std::isnan(back[4]) && std::isnan(back[5])));
  for (size_t i = special; i < values.size(); ++i) {
    int exponent = 0;
    const double fraction = std::frexp(values[i], &exponent);
    REQUIRE(back[i] == std::ldexp(std::nearbyint(fraction * 256) / 256, exponent));
  }
}

}  // namespace troupe::test
