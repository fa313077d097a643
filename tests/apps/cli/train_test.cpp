#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct Clicks : Workspace {
  Clicks() {
    write("train", criteo_rows(6000));
    write("test", criteo_rows(2000, 2));
  }
  std::string small = "--model ctr-dnn --hidden 96,80 --format criteo --train train ";
  std::string train = "troupe train " + small;
};

}  // namespace

TEST_CASE_FIXTURE(Workspace, "counts are passes times occurrences on 1 and on 4 threads") {
  const WordRows large(30'000, 1);
  const WordRows small(300, 2);
  write("data/large", large.text);
  write("data/one.gz", gzip(large.text));
  write("data/small.zst", zstd(small.text));
  Counts expected = large.times(6);
  for (const auto& [id, count] : small.times(3)) expected[id] += count;

  for (const std::string threads : {"1", "4"}) {
    const Json result = json(
        "troupe train --model ctr-dnn --hidden 8 --feed feed --train data --passes 3 "
        "--set task_bytes=50000 --output m --threads " +
        threads);
    CHECK(result["records_trained"] == 3 * 60'300);
    CHECK(counts("m") == expected);
  }
}

TEST_CASE_FIXTURE(Clicks, "the same seed on one thread gives the same files") {
  const std::string flags = small + "--passes 2 --set task_bytes=300000 ";
  const std::string first = digest(flags + "--output a");
  CHECK(digest(flags + "--output b") == first);
  CHECK(run("diff -r -x history.csv -x report.html a b").status == 0);
  CHECK(digest(flags + "--set partitions=3") == first);
  CHECK(digest(flags + "--seed 2") != first);
}

TEST_CASE_FIXTURE(Clicks, "each model learns the planted signal with each optimiser") {
  write("train", criteo_rows(40'000));
  for (const std::string optimizer : {"sgd", "adagrad", "adam", "ftrl"}) {
    for (const std::string model : {"lr", "ctr-dnn --hidden 96,80"}) {
      const Json result =
          json(fmt::format("troupe train --format criteo --train train --test test --threads 1 "
                           "--model {} --optimizer {}",
                           model, optimizer));
      // Plain SGD barely moves rare ids in one pass. Guessing scores 0.5, give or take 0.015.
      CHECK_MESSAGE(result["test"]["auc"] > (optimizer == "sgd" ? 0.55 : 0.62), model, " ",
                    optimizer);
    }
  }
}

TEST_CASE_FIXTURE(Clicks, "a loss of NaN stops the job and leaves the last good model") {
  const Json good = json(train + "--output m").at("model_digest");
  const std::string message = error(train + "--output m --optimizer sgd --lr 1e30");
  CHECK(message == Has{"in pass 1, task 0 (train), batch "});
  CHECK(message == Has{"try a lower --learning-rate"});
  CHECK(json("troupe inspect m").at("model_digest") == good);
}

TEST_CASE_FIXTURE(Clicks, "an output that cannot be written is refused before any record is read") {
  for (const std::string folder : {"train/model", "train", "/proc/self"}) {
    CHECK(error(train + "--pipe 'touch ran; cat' --output " + folder) == Has{"is not writable"});
  }
  CHECK(error("mkdir m; flock m " + train + "--output m") == Has{"another job is writing here"});
  CHECK_FALSE(exists("ran"));
}

TEST_CASE_FIXTURE(Clicks, "training on from a pass's model is the same as never stopping") {
  const std::string in_order = "--set shuffle=false ";
  const std::string two_passes =
      digest(small + in_order + "--optimizer adam --passes 2 --save-every-pass --output m");
  CHECK(json("troupe inspect m/pass-2").at("model_digest") == two_passes);
  CHECK(digest(in_order + "--train train --init-from m/pass-1 --output m/pass-1") == two_passes);
  CHECK(counts("m/pass-1") == counts("m"));
}

TEST_CASE_FIXTURE(Clicks, "a starting model that does not fit the job is refused") {
  output(train + "--output m");
  const std::string on = "troupe train --train train --init-from m ";
  CHECK(error(on + "--dim 4") == Has{R"(has table "embedding" of width 10)"});
  CHECK(error(on + "--format libsvm") == Has{"trained on other input"});
  CHECK(error(on + "--use-slots 'C*'") == Has{"trained on other input"});
  CHECK(error("troupe train --train train --init-from test") == Has{"no saved model"});
}

TEST_CASE_FIXTURE(Clicks, "a printed job trains the same model and flags override it") {
  output(train + "--lr 0.02 --set layer.hidden.fully_connected.activation=tanh --print-job > job");
  CHECK(digest("--job job") ==
        digest(small + "--lr 0.02 --set layer.hidden.fully_connected.activation=TANH"));
  CHECK(json("troupe train --job job --train test --passes 2")["records_trained"] == 4000);
}

TEST_CASE_FIXTURE(Clicks, "a user's graph file works as a built-in model does") {
  const std::string flags = " --format criteo --train train";
  output(
      R"(cp "$SOURCE/config/models/lr.txtpb" mine; sed 's/"id_sum", /"id_sun", /' mine > wrong)");
  CHECK(digest("--model mine" + flags) == digest("--model lr" + flags));
  CHECK(error("troupe train --model wrong" + flags) == Has{R"(layer "logit": its input "id_sun")"});
}

TEST_CASE_FIXTURE(Clicks, "fetch and profile name the layers") {
  const Result result = run(train + "--fetch loss,hidden --profile");
  CHECK(result.status == 0);
  CHECK(result.err == Has{"batch 100: loss 0."});
  CHECK(result.err == Has{"hidden 32x80 mean"});
  CHECK(result.out == Has{"backward hidden"});
  CHECK(result.out == Has{"parse"});
  CHECK(error(train + "--fetch hiden", 2) == Has{"hidden"});
}

TEST_CASE_FIXTURE(Clicks, "a terminal gets a progress bar") {
  // The window is smaller than the data, so that the pause comes after some batches have been
  // trained. By default a small file is one window, and nothing is trained until the pipe ends.
  write("job", train + "--passes 2 --set shuffle_records=8192 --pipe 'cat; cat train; sleep 3'");
  const std::string screen = output("script -qec 'bash job' /dev/null");
  for (const char* part : {"pass 1/2 [#", "records/s", " left", "auc 0.", "limit: "}) {
    CHECK(screen == Has{part});
  }
}

}  // namespace troupe::test
