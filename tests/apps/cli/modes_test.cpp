// These tests compare each mode with plain SGD, at the batch size and learning rate that must give
// the same weights.

#include <sstream>

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct Modes : ClusterWorkspace {
  std::vector<double> weights(const std::string& flags) const {
    std::istringstream text(printed(
        "troupe train $JOB --threads 1 --optimizer sgd --set shuffle=false task_bytes=9999999 "
        "--output m " +
        flags +
        " >&2; troupe export m --to tsv; troupe export m --to tsv --table "
        "hidden.weights"));
    std::vector<double> numbers{std::istream_iterator<double>(text), {}};
    REQUIRE_MESSAGE(text.eof(), "a weight is not a finite number");
    return numbers;
  }

  double distance(const std::string& one, const std::string& other) const {
    const auto a = weights(one);
    const auto b = weights(other);
    REQUIRE(a.size() == b.size());
    double most = 0;
    for (size_t i = 0; i < a.size(); ++i) most = std::max(most, std::abs(a[i] - b[i]));
    return most;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Modes, "a push of four batches and a sync step of four are one large batch") {
  const std::string large = "--batch-size 32 --lr 0.2";
  CHECK(distance("--push-every 4", large) < 1e-4);
  CHECK(distance("--mode sync --sync-batches 4 --threads 3", large) < 1e-4);
  CHECK(distance("", large) > 1e-3);
}

TEST_CASE_FIXTURE(Modes, "geo on one thread is SGD, however rarely it pushes") {
  CHECK(distance("--mode geo --push-every 50 --l2 0.01", "--l2 0.01") < 1e-4);
  CHECK(distance("--push-every 50 --l2 0.01", "--l2 0.01") > 1e-3);
  CHECK(counts("m") == rows.times(1));
}

TEST_CASE_FIXTURE(Modes, "a mode's settings are checked") {
  CHECK(error("troupe train $JOB --mode fast", 2) == Has{"async, sync, geo"});
  CHECK(error("troupe train $JOB --mode geo --optimizer adam", 2) == Has{"trains with sgd"});
  CHECK(error("troupe train $JOB --push-every 0", 2) == Has{"--push-every must be"});
  CHECK(error("troupe train $JOB --precision half", 2) == Has{"must be float32 or bf16"});
  CHECK(error("troupe train $JOB --dispatcher luck", 2) == Has{"round-robin, hash-name"});
  CHECK(error("troupe train $JOB --continue", 2) == Has{"needs --master"});
}

TEST_CASE_FIXTURE(Modes, "downpour gives an id its wide part once its shows and clicks score 5") {
  // Id 1 scores 3 x 2 = 6, id 2 scores 2 x 2 + 9 x 0.1, and id 3 scores 51 x 0.1.
  output(R"(rows() { for _ in $(seq $1); do echo "1 $2 1 $3"; done; }
            { rows 3 1 1; rows 2 2 1; rows 9 2 0; rows 51 3 0; } > shown)");
  CHECK(output("troupe launch --shards 2 $MODEL --train shown --optimizer downpour --push-every 2 "
               "--output m >&2; troupe export m --to tsv | awk '{ print $1, $2 != 0, $3 != 0 }'") ==
        "1 1 1\n2 1 0\n3 1 1\n");
}

}  // namespace troupe::test
