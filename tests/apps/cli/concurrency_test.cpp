// The model's quality when many runs are in flight. The simulator makes them overlap on any
// machine.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct GeneratedClicks : Workspace {
  GeneratedClicks() {
    output(
        "troupe generate clicks --rows 60000 --seed 1 --output train\n"
        "troupe generate clicks --rows 20000 --seed 2 --output test");
    write("job", R"(train: "train" test: "test" input { format: "criteo" })");
  }
  Json simulate(const std::string& flags) const {
    return json("troupe simulate --job job " + flags);
  }
  static double loss_of(const Json& result) { return result.at("test").at("loss"); }
};

}  // namespace

TEST_CASE_FIXTURE(GeneratedClicks,
                  "32 trainers give as good a model as one, with local or remote shards") {
  for (const std::string model : {"--set model=lr", "--set model=ctr-dnn hidden=32"}) {
    const Json one = simulate("--trainers 1 " + model);
    CHECK(one["staleness"]["max"] == 0);
    for (const std::string cluster : {"--trainers 32 ", "--trainers 32 --shards 2 "}) {
      const Json many = simulate(cluster + model);
      CHECK(many["records_trained"] == 60'000);
      CHECK(many["staleness"]["mean"] > 0.5);
      CHECK_MESSAGE(loss_of(many) < 1.02 * loss_of(one), cluster, model);
    }
  }
}

TEST_CASE_FIXTURE(GeneratedClicks, "a longer job has 32 runs in flight, and its model is as good") {
  const std::string job = " --set model=ctr-dnn hidden=32 batch_size=4 passes=2";
  const Json many = simulate("--trainers 32" + job);
  CHECK(many["busy"] > 0.45);
  CHECK(many["staleness"]["mean"] > 24);
  CHECK(loss_of(many) < 1.02 * loss_of(json("troupe train --threads 1 --job job" + job)));
}

TEST_CASE_FIXTURE(GeneratedClicks,
                  "a simulated job on one trainer gives the model of one real thread") {
  CHECK(simulate("--trainers 1 --set model=fm")["model_digest"] == digest("--job job --model fm"));
  const std::string many = "--trainers 8 --shards 2 --seed 5 --set model=fm";
  CHECK(simulate(many) == simulate(many));
}

TEST_CASE_FIXTURE(GeneratedClicks, "no early batch of a wide network is far worse than guessing") {
  const auto losses = lines(R"(head -n 3000 train > few
    troupe train --model ctr-dnn --format criteo --train few --threads 1 --fetch loss \
      --set fetch_every=1 2>&1 | sed -n 's/.*batch [0-9]*: loss \([0-9.]*\).*/\1/p')");
  CHECK(losses.size() == 94);
  for (const std::string& loss : losses) CHECK(std::stod(loss) < 1.2);
}

}  // namespace troupe::test
