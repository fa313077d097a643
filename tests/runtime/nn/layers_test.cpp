#include <cmath>
#include <numeric>

#include "runtime/kernels/bf16_product.hpp"
#include "tests/fixtures/instruction_sets.hpp"
#include "tests/fixtures/layer_bench.hpp"

namespace troupe::test {

TEST_CASE("embedding and pool gradients agree with finite differences") {
  for (const int width : {1, 11, 139}) {
    for (const char* pool : {"", "kind: MEAN", "per_slot: true", "per_slot: true kind: MEAN"}) {
      check_gradients(pooled(width, pool) + ending("p"));
    }
  }
  check_gradients(pooled(3, "per_slot: true", R"("b", "a")") + ending("p"));
}

TEST_CASE("bucket embedding gradients agree with finite differences") {
  check_gradients(R"(table { name: "t" width: 3 }
    layer { name: "e" input: "@floats" embedding { table: "t" bucket_floats: true } }
    layer { name: "p" input: "e" pool {} })" +
                  ending("p"));
}

TEST_CASE("a smooth embedding is continuous in its number, and agrees with finite differences") {
  Bench bench(
      R"(table { name: "t" width: 3 }
    layer { name: "e" input: "@floats" embedding { table: "t" bucket_floats: true level_weight: 0.7 } }
    layer { name: "p" input: "e" pool {} })" +
          ending("p"),
      {},
      R"(input { format: "csv" columns { name: "x" kind: NUMERIC } numbers { slot: "x" knots: [-1, 0, 0.25, 1, 2, 3] } })");
  bench.set_batch(
      "records: 6  floats: [0.6249, 0.6251, -5, -1, 0, -0.0]  labels: [1, 0, 1, 0, 1, 0]");
  bench.bind();
  bench.check_gradients();
  bench.forward();
  const std::vector<float> pooled = bench.values_of("p");
  CHECK(pooled[0] == doctest::Approx(pooled[3]).epsilon(1e-3));
  CHECK(pooled[6] == pooled[9]);
  CHECK(pooled[12] != pooled[15]);
  CHECK(pooled[15] == bench.row("t", NumberScale::kMissingRange)[0]);
}

TEST_CASE("an interaction's dimensions add up to it, and agree with finite differences") {
  const std::string graph = pooled(5) + R"(
    layer { name: "each" input: "e" interaction { per_dimension: true } }
    layer { name: "sum" input: "e" interaction {} }
    layer { name: "all" input: ["p", "each", "sum"] concat {} })" +
                            ending("all");
  check_gradients(graph);
  Bench bench(graph);
  bench.bind();
  bench.forward();
  const std::vector<float> each = bench.values_of("each");
  CHECK(std::accumulate(each.begin(), each.begin() + 5, 0.0) ==
        doctest::Approx(bench.values_of("sum")[0]));
}

TEST_CASE("fully connected and activation gradients agree with finite differences") {
  for (const char* function : {"LINEAR", "RELU", "TANH", "SIGMOID", "SOFTSIGN"}) {
    const auto with = [&](const std::string& kind) {
      return pooled(70) + R"(layer { name: "h" input: "p" )" + kind + "}" + ending("h");
    };
    check_gradients(with(fmt::format("activation {{ function: {} }}", function)));
    // These layers are wide enough to use the sparse product, which skips ReLU's zeros.
    check_gradients(
        with(fmt::format("fully_connected {{ width: [90, 83] activation: {} }}", function)));
  }
}

TEST_CASE("gradients add up where concat and add and a table have several readers") {
  for (const int width : {4, 70}) {
    check_gradients(pooled(width) + R"(
    layer { name: "again" input: "b" embedding { table: "t" } }
    layer { name: "q" input: "again" pool {} }
    layer { name: "r" input: "e" pool { kind: MEAN } }
    layer { name: "f" input: "p" activation { function: TANH } }
    layer { name: "h" input: "p" fully_connected { activation: TANH width: )" +
                    std::to_string(width) + R"( } }
    layer { name: "sum" input: ["p", "h", "q", "p"] add {} }
    layer { name: "all" input: ["x", "sum", "p", "f", "r", "y", "h"] concat {} })" +
                    ending("all"));
  }
}

TEST_CASE("softmax cross-entropy gradients agree with finite differences") {
  check_gradients(pooled(4) + R"(
    layer { name: "logits" input: "p" fully_connected { per_class: true } }
    layer { name: "loss" input: "logits" softmax_cross_entropy {} })",
                  {"0", "1", "2"});
}

TEST_CASE("arithmetic and similarity and dropout gradients agree with finite differences") {
  const std::string two = pooled(19) + R"(
    layer { name: "h" input: "p" fully_connected { width: 19 activation: TANH } }
    layer { name: "q" input: "h" scale { factor: 0.5 offset: 2 } })";
  for (const char* kind : {"subtract", "multiply", "divide", "dot", "cosine"}) {
    check_gradients(two + fmt::format(R"(layer {{ name: "z" input: ["p", "q"] {} {{}} }})", kind) +
                    ending("z"));
  }
  check_gradients(two + R"(layer { name: "z" input: ["q", "q"] multiply {} })" + ending("z"));
  check_gradients(two + R"(layer { name: "z" input: "q" dropout { rate: 0.3 } })" + ending("z"));
}

TEST_CASE("arithmetic and similarity give the values worked out by hand") {
  Bench bench(pooled(1) + R"(
    layer { name: "s" input: "x" scale { factor: 2 offset: 1 } }
    layer { name: "a" input: ["x", "s"] subtract {} }
    layer { name: "b" input: ["x", "s"] multiply {} }
    layer { name: "c" input: ["x", "s"] divide {} }
    layer { name: "d" input: ["x", "s"] dot {} }
    layer { name: "k" input: ["x", "s"] cosine {} }
    layer { name: "f" input: "x" activation { function: SOFTSIGN } }
    layer { name: "zero" input: ["y", "y"] cosine {} }
    layer { name: "all" input: ["a", "b", "c", "d", "k", "f", "p", "zero"] concat {} })" +
              ending("all"));
  bench.bind();
  // In the first record, x is (0.5, -1).
  const std::vector<double> first{-1.5, 0, 1, 1, 0.25, 1, 2, 0.8, 1 / 3.0, -0.5};
  for (size_t i = 0; i < first.size(); ++i)
    CHECK(bench.values_of("all")[i] == doctest::Approx(first[i]));
  CHECK(bench.values_of("zero") == std::vector<float>{1, 0, 1});
}

TEST_CASE("dropout keeps the mean in training and does nothing in a test") {
  Bench bench(pooled(4000) + R"(
    layer { name: "ones" input: "p" scale { factor: 0 offset: 1 } }
    layer { name: "z" input: "ones" dropout { rate: 0.2 } })" +
              ending("z"));
  bench.bind();
  const std::vector<float> first = bench.values_of("z");
  CHECK(std::ranges::count(first, 0.0F) + std::ranges::count(first, 1.25F) == 12'000);
  CHECK(std::abs(std::ranges::count(first, 0.0F) - 2400) < 150);
  bench.batch.set_seed(2);
  CHECK(bench.values_of("z") != first);
  bench.bind(Purpose::kTest);
  CHECK(std::ranges::count(bench.values_of("z"), 1.0F) == 12'000);
}

TEST_CASE("an interaction is the sum over pairs of rows") {
  const std::string graph = R"(table { name: "t" width: 11 } table { name: "u" width: 11 }
    layer { name: "e" input: "@ids" embedding { table: "t" } }
    layer { name: "f" input: "y" embedding { table: "u" bucket_floats: true } }
    layer { name: "z" input: ["e", "f"] interaction {} })" +
                            ending("z");
  check_gradients(graph);
  Bench bench(graph);
  bench.bind();
  double expected = 0;
  for (size_t i = 0; i < 11; ++i) {
    const std::array<double, 5> terms{bench.row("t", 7)[i], 0.5 * bench.row("t", 7)[i],
                                      -bench.row("t", 8)[i], 2 * bench.row("t", 7)[i],
                                      bench.parameters["u"][i]};
    for (size_t a = 0; a < terms.size(); ++a) {
      for (size_t b = 0; b < a; ++b) expected += terms[a] * terms[b];
    }
  }
  CHECK(bench.values_of("z")[0] == doctest::Approx(expected));
}

TEST_CASE("embeddings of the same ids in several tables each read their own rows") {
  const auto graph = [](const std::string& between, const std::string& pooled_too) {
    return fmt::format(R"(table {{ name: "t" width: 1 }} table {{ name: "u" width: 1 }}
      layer {{ name: "e" input: "a" embedding {{ table: "t" }} }} {}
      layer {{ name: "f" input: "a" embedding {{ table: "u" }} }}
      layer {{ name: "p" input: "e" pool {{}} }} layer {{ name: "q" input: "f" pool {{}} }}
      layer {{ name: "z" input: ["p", "q"{}] concat {{}} }})",
                       between, pooled_too) +
           ending("z");
  };
  const auto reader_of = [](const std::string& table) {
    return R"(layer { name: "g" input: "b" embedding { table: ")" + table +
           R"(" } } layer { name: "r" input: "g" pool {} })";
  };
  // Slot a has the ids 7, 8 and 9, and slot b adds 5 to whichever table it is looked up in.
  for (const std::string shared : {"", "t", "u"}) {
    const std::string text = shared.empty() ? graph("", "") : graph(reader_of(shared), R"(, "r")");
    check_gradients(text);
    Bench bench(text);
    bench.set_batch(
        "records: 2 ids: [7, 7, 8, 5, 9] ends: [3, 4, 5, 5] labels: [1, 0] "
        "weights: [1, 0.5, -1, 2, 3] floats: [0, 0, 0, 0, 0, 0]");
    bench.bind();
    for (const auto& [table, sums] : {std::pair{"t", "p"}, std::pair{"u", "q"}}) {
      CHECK(bench.parameters[table].size() == (table == shared ? 4 : 3));
      CHECK(bench.values_of(sums)[0] ==
            doctest::Approx(1.5 * bench.row(table, 7)[0] - bench.row(table, 8)[0]));
      CHECK(bench.values_of(sums)[1] == doctest::Approx(3 * bench.row(table, 9)[0]));
    }
  }
}

TEST_CASE("bf16 rounds only in training, and gives way to float32 where a processor lacks it") {
  const std::string graph = pooled(20) + R"(
    layer { name: "z" input: "p" fully_connected { width: 24 } })" +
                            ending("z");
  const auto values = [&](const std::string& job, Purpose purpose) {
    Bench bench(graph, {}, job);
    bench.batch.Clear();
    bench.batch.set_records(32);
    for (uint32_t record = 0; record < 32; ++record) {
      bench.batch.add_ids(record);
      bench.batch.add_labels(record % 2);
      bench.batch.mutable_ends()->Resize(2 * static_cast<int>(record + 1), record + 1);
    }
    bench.bind(purpose);
    return bench.values_of("z");
  };
  on_each_instruction_set([&] {
    const std::string bf16 = R"(precision: "bf16")";
    const std::string sync = bf16 + R"( mode: "sync")";
    const std::vector<float> exact = values("", Purpose::kTrain);
    CHECK(values(bf16, Purpose::kTest) == exact);
    CHECK(values(bf16, Purpose::kPredict) == exact);
    CHECK((values(bf16, Purpose::kTrain) != exact) == has_bf16_products());
    if (has_bf16_products()) {
      CHECK(values(sync, Purpose::kTrain) == values(bf16, Purpose::kTrain));
    } else {
      CHECK(error_of([&] { values(sync, Purpose::kTrain); }) == Has{"leave out --precision"});
    }
  });
}

TEST_CASE("layers that share parameters add up their gradients") {
  const std::string graph = pooled(5) + R"(
    layer { name: "h" input: "p" fully_connected { width: [7, 5] activation: TANH } }
    layer { name: "z" input: "h" fully_connected { width: [7, 5] activation: TANH } shares: "h" })" +
                            ending("z");
  check_gradients(graph);
  Bench bench(graph);
  bench.bind();
  CHECK(bench.parameters.contains("h.1.weights"));
  CHECK_FALSE(bench.parameters.contains("z.1.weights"));
}

TEST_CASE("a parameter's l2 joins its gradient and clipping bounds the whole") {
  const auto gradients = [](const std::string& l2, const std::string& job) {
    Bench bench(fmt::format(R"(table {{ name: "t" width: 2 {0} }}
      layer {{ name: "e" input: "@ids" embedding {{ table: "t" }} }} layer {{ name: "p" input: "e" pool {{}} }}
      layer {{ name: "logit" input: "p" fully_connected {{ width: 1 }} weights {{ {0} }} }}
      layer {{ name: "loss" input: "logit" sigmoid_cross_entropy {{}} }})",
                            l2),
                {}, job);
    bench.bind();
    return std::pair(bench.gradients(), bench.parameters);
  };
  auto [plain, weights] = gradients("", "");
  auto penalised = gradients("l2: 0.5", "").first;
  auto clipped = gradients("", "clip_norm: 0.01").first;
  double squares = 0;
  for (const auto& [name, values] : plain)
    squares += std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  for (const std::string name : {"t", "logit.weights", "logit.bias"}) {
    CHECK(penalised[name][0] ==
          doctest::Approx(plain[name][0] + (name.ends_with("bias") ? 0 : 0.5 * weights[name][0])));
    CHECK(100 * clipped[name][0] == doctest::Approx(plain[name][0] / std::sqrt(squares)));
  }
  CHECK(gradients("", "clip_norm: 100").first == plain);
}

TEST_CASE("a forward pass gives the values worked out by hand") {
  Bench bench(pooled(1, "per_slot: true") + R"(
    layer { name: "mean" input: "e" pool { kind: MEAN } }
    layer { name: "all" input: ["p", "y", "mean"] concat {} }
    layer { name: "f" input: "all" activation { function: TANH } })" +
              ending("f"));
  bench.bind();
  // The rows of table t are those of the ids 7, 8, 9 and 5, in that order.
  std::ranges::copy(std::array<float, 4>{1, 2, 4, 8}, bench.parameters["t"].begin());
  std::ranges::copy(std::array<float, 4>{0, 0, 1, 0}, bench.parameters["logit.weights"].begin());
  bench.parameters["logit.bias"][0] = 0.5F;
  CHECK(bench.values_of("all") ==
        std::vector<float>{-0.5, 2, 2, 0.375, 0, 4, 0, 4, 4, 0, -0.75, 2});
  const auto yes = [](double y) { return 1 / (1 + std::exp(-std::tanh(y) - 0.5)); };
  CHECK(bench.loss() == doctest::Approx(-std::log(yes(2) * (1 - yes(0)) * yes(-0.75)) / 3));
}

TEST_CASE("wide rows pool to the sums worked out by hand") {
  constexpr size_t kWidth = 139;
  Bench bench(pooled(kWidth, "kind: MEAN") + ending("p"));
  bench.bind();
  std::vector<float>& rows = bench.parameters["t"];
  for (size_t i = 0; i < rows.size(); ++i)
    rows[i] = static_cast<float>((i % kWidth) << (i / kWidth));
  std::vector<float> expected;
  for (const float mean : {0.375F, 4.0F, 2.0F}) {
    for (size_t i = 0; i < kWidth; ++i) expected.push_back(mean * static_cast<float>(i));
  }
  on_each_instruction_set([&] { CHECK(bench.values_of("p") == expected); });
}

TEST_CASE("a NaN passes through every activation to the loss") {
  for (const char* function : {"RELU", "TANH", "SIGMOID", "SOFTSIGN"}) {
    Bench bench(
        pooled(2) +
        fmt::format(R"(layer {{ name: "f" input: "p" activation {{ function: {} }} }})", function) +
        ending("f"));
    bench.bind();
    bench.parameters["t"][0] = NAN;
    CHECK(std::isnan(bench.loss()));
  }
}

TEST_CASE("a wrong graph is refused with the layer's name") {
  const auto with = [](const std::string& layer) {
    return refusal_of(pooled(4) + "\nlayer { name: \"odd\" " + layer + " }" + ending("odd"));
  };
  CHECK(with(R"(input: "typo" concat {})") == Has{R"(layer "odd": its input "typo" is not)"});
  CHECK(with(R"(input: "logit" concat {})") == Has{R"(layer "odd": its input "logit" is not)"});
  CHECK(with(R"(input: "e" concat {})") == Has{R"(its input "logit" is a sequence)"});
  CHECK(with(R"(input: "p" pool {})") ==
        Has{R"(layer "odd": its input "p" is not an earlier embedding)"});
  CHECK(with(R"(input: ["p", "x"] add {})") == Has{R"(layer "odd": its inputs differ in width)"});
  CHECK(with(R"(input: ["p", "x"] activation {})") == Has{R"(layer "odd": it takes one input)"});
  CHECK(with(R"(input: "p" lstm { width: 3 })") ==
        Has{"is not an earlier embedding layer, or a sequence"});
  CHECK(with(R"(input: ["e", "p"] add {})") == Has{"are not sequences over the same ids"});
  CHECK(with(R"(input: "p" dot {})") == Has{"it takes 2 inputs, not 1"});
  CHECK(with(R"(input: "p" dropout { rate: 1 })") == Has{"its rate must be from 0"});
  CHECK(with(R"(input: "p" activation {} weights { l2: 1 })") == Has{"it has no weights"});
  CHECK(with(R"(input: "p" fully_connected { width: 2 } shares: "p")") ==
        Has{"no earlier layer of that name has weights"});
  CHECK(with(R"(input: "p")") == Has{R"(layer "odd": it has no kind)"});
  CHECK(with(R"(concat {})") == Has{R"(layer "odd": it has no input)"});
  CHECK(with(R"(input: "p" fully_connected {})") == Has{R"(layer "odd": it needs either a width)"});
  CHECK(with(R"(input: "p" fully_connected { width: 0 })") ==
        Has{R"(layer "odd": its width must)"});
  CHECK(with(R"(input: "p" fuly_connected {})") == Has{R"(layer "odd": )"});
  CHECK(with(R"(input: "a" embedding { table: "u" })") ==
        Has{R"(layer "odd": the graph declares no table "u")"});
  CHECK(with(R"(input: "x" embedding { table: "t" })") ==
        Has{R"(layer "odd": its input "x" is not an id slot)"});
  CHECK(with(R"(input: "p" sigmoid_cross_entropy {})") ==
        Has{R"(layer "odd": its input must have width 1)"});
  CHECK(with(R"(input: "x" concat {})") == Has{R"(layer "p": no later layer reads it)"});
  CHECK(refusal_of(pooled(1) + R"(
    layer { name: "s" input: "p" activation { function: SIGMOID } }
    layer { name: "loss" input: "s" sigmoid_cross_entropy {} })") ==
        Has{R"(layer "loss": it needs logits)"});
  CHECK(refusal_of(pooled(4)) == Has{R"(layer "p": the last layer must be)"});
  CHECK(refusal_of(pooled(0) + ending("p")) == Has{R"(table "t": its width must)"});
}

TEST_CASE("flatten pads a short sequence, cuts a long one, and agrees with finite differences") {
  const std::string graph = R"(table { name: "t" width: 2 }
    layer { name: "e" input: "a" embedding { table: "t" } }
    layer { name: "flat" input: "e" flatten { length: 2 } })" +
                            ending("flat");
  check_gradients(graph);
  Bench bench(graph);
  bench.set_batch(R"(records: 3  ids: [7, 8, 9, 5]  ends: [3, 3, 3, 3, 4, 4]  labels: [1, 0, 1]
                     floats: [0, 0, 0, 0, 0, 0, 0, 0, 0])");
  bench.bind();
  const auto at = [&](uint64_t id, size_t column) { return bench.row("t", id)[column]; };
  CHECK(bench.values_of("flat") == std::vector<float>{at(7, 0), at(7, 1), at(8, 0), at(8, 1), 0, 0,
                                                      0, 0, at(5, 0), at(5, 1), 0, 0});
}

TEST_CASE("matrix product gradients agree with finite differences") {
  for (const char* settings : {"", "transpose_left: true", "transpose_right: true",
                               "transpose_left: true transpose_right: true"}) {
    for (const char* inputs : {R"("p", "h")", R"("h", "h")", R"("@floats", "h")"}) {
      INFO(std::string(inputs), " ", std::string(settings));
      check_gradients(pooled(6) +
                      fmt::format(R"(
        layer {{ name: "h" input: "p" fully_connected {{ width: 12 }} }}
        layer {{ name: "m" input: [{}] matrix_product {{ inner: 3 {} }} }})",
                                  inputs, settings) +
                      ending("m"));
    }
  }
}

TEST_CASE("a matrix product reads its inputs row after row") {
  const auto product = [](const std::string& settings) {
    Bench bench(R"(layer { name: "left" input: ["@floats", "y"] concat {} }
      layer { name: "m" input: ["left", "x"] matrix_product { )" +
                settings + "} }" + ending("m"));
    bench.set_batch("records: 1 ends: [0, 0] floats: [1, 2, 3] labels: [1]");
    bench.bind();
    return bench.values_of("m");
  };
  // The left input is the matrix (1 2; 3 3), and the right one is the column (1; 2).
  CHECK(product("inner: 2") == std::vector<float>{5, 9});
  CHECK(product("inner: 2 transpose_left: true") == std::vector<float>{7, 8});
  CHECK_THROWS_WITH(product("inner: 4"), doctest::Contains(R"(its input "x" has width 2)"));
}

}  // namespace troupe::test
