#include "runtime/job/resolve.hpp"

#include "runtime/job/plan.hpp"
#include "runtime/job/resume_check.hpp"
#include "runtime/job/text_format.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/samples.hpp"

namespace troupe::test {
namespace {

struct Resolving : FakeHost {
  pb::Job clicks = job(R"(model: "ctr-dnn" input { format: "criteo" })");

  pb::Job with(const std::string& setting) {
    return resolve_job(host, clicks, {.settings = {setting}});
  }
  std::string refusal(const std::string& setting) {
    return error_of([&] { with(setting); });
  }
};

}  // namespace

TEST_CASE_FIXTURE(Resolving, "resolving a printed job changes nothing") {
  CHECK(to_text(job(to_text(clicks))) == to_text(clicks));
}

TEST_CASE_FIXTURE(Resolving, "another optimiser comes with the model's rate for it") {
  pb::Job flags;
  flags.mutable_optimizer()->set_name("adam");
  overlay(clicks, flags);
  CHECK(to_text(resolve_job(host, clicks).optimizer()) ==
        "name: \"adam\"\nlearning_rate: 0.0005\n");
}

TEST_CASE_FIXTURE(Resolving, "a list that is given replaces the one below it") {
  clicks.add_train("monday");
  pb::Job flags;
  flags.add_train("tuesday");
  overlay(clicks, flags);
  CHECK(to_text(clicks) == Has{"train: \"tuesday\"\ninput"});
  CHECK(clicks.train_size() == 1);
}

TEST_CASE_FIXTURE(Resolving, "a setting reaches any field of the job or its graph") {
  CHECK(with("seed=010").seed() == 10);
  CHECK_FALSE(with("shuffle=false").shuffle());
  CHECK(with("optimizer.epsilon=0.5").optimizer().epsilon() == 0.5F);
  CHECK(with("input.pipe=cut -d, -f2 | sed s/a=b//").input().pipe() == "cut -d, -f2 | sed s/a=b//");
  CHECK(with("table.embedding.width=4").graph().table(0).width() == 4);
  CHECK(to_text(with("layer.hidden.fully_connected.width=8,4")) == Has{"width: [8, 4]"});
  CHECK(to_text(with("graph.layer.hidden.fully_connected.activation=tanh")) == Has{"TANH"});
}

TEST_CASE_FIXTURE(Resolving, "a wrong setting is refused with the choices") {
  CHECK(refusal("sead=1") == Has{R"(no field "sead")"});
  CHECK(refusal("seed") == Has{"KEY=VALUE"});
  CHECK(refusal("seed=-1") == Has{"not a whole number"});
  CHECK(refusal("passes=99999999999") == Has{"not a uint32"});
  CHECK(refusal("batch_size=0") == Has{"batch size must be from 1"});
  CHECK(refusal("optimizer.learning_rate=nan") == Has{"not a finite number"});
  CHECK(refusal("layer.hiden.name=x") == Has{"hidden, logit"});
  CHECK(refusal("layer.hidden.fully_connected.activation=gelu") == Has{"RELU, TANH"});
  CHECK(refusal("input.format=orc") == Has{"criteo"});
}

TEST_CASE_FIXTURE(Resolving, "a feed is read as Paddle's users keep it") {
  disk.files["feed"] =
      "\xef\xbb\xbf// A licence\r\n batch_size : 128 thread_num: 4 pipe_command : "
      "\"python r.py\" graph_config { window: 5 }" +
      std::string(kWordsFeed);
  const std::string asked = R"(model: "lr" input { feed_file: "feed" })";
  CHECK(job(asked).input().format() == "multislot");
  CHECK(job(asked).input().pipe() == "python r.py");
  CHECK(job(asked).batch_size() == 128);
  CHECK(job(asked + "batch_size: 4").batch_size() == 4);

  disk.files["feed"] = "multi_slot_desc {\n slots { name: \"a\" is_use: true } }";
  CHECK(error_of([&] { job(asked); }) == Has{"feed:2:"});
}

TEST_CASE_FIXTURE(Resolving, "a missing format is suggested from the first row") {
  const auto advice = [&](const std::string& rows) {
    disk.files["data"] = rows;
    return error_of([&] { job(R"(model: "lr" train: "data")"); });
  };
  CHECK(advice(criteo_rows(2)) == Has{"--format criteo"});
  CHECK(advice(gzip(libsvm_rows(2))) == Has{"--format libsvm"});
  CHECK(advice(fasttext_rows(2)) == Has{"--format fasttext"});
  CHECK(advice(WordRows(2).text) == Has{"--feed"});
}

TEST_CASE_FIXTURE(FakeHost,
                  "a job resumes with what troupe chose at first, but not with other flags") {
  disk.files["rows.csv"] = csv_rows(100);
  const std::string asked = R"(train: "rows.csv" )";
  pb::Plan before = make_plan(host, job(asked));
  before.mutable_job()->set_passes(77);
  const pb::Plan now = make_plan(host, job(asked + "threads: 3"));
  CHECK_FALSE(difference(before, now));
  CHECK(resumed_job(before.job(), now.job()).passes() == 77);
  CHECK(resumed_job(before.job(), now.job()).threads() == 3);
  CHECK(difference(before, make_plan(host, job(asked + "passes: 5"))).value_or("") ==
        Has{"passes: 77 -> 5"});
}

TEST_CASE_FIXTURE(FakeHost, "recurrent models clip their gradients, unless they began without") {
  disk.files["rows"] = fasttext_rows(100);
  for (const std::string model : {"text-gru", "text-lstm"}) {
    const std::string asked =
        fmt::format(R"(model: "{}" train: "rows" input {{ format: "fasttext" }} )", model);
    const pb::Plan now = make_plan(host, job(asked));
    CHECK(now.job().clip_norm() == 5);
    pb::Plan before = now;
    before.mutable_job()->clear_choices();
    before.mutable_job()->clear_clip_norm();
    before.mutable_job()->mutable_graph()->mutable_defaults()->clear_clip_norm();
    CHECK_FALSE(difference(before, now));
    CHECK_FALSE(resumed_job(before.job(), now.job()).has_clip_norm());
    CHECK(difference(before, make_plan(host, job(asked + "clip_norm: 2"))).value_or("") ==
          Has{"clip_norm"});
  }
}

TEST_CASE_FIXTURE(FakeHost, "crosses get more passes, and more again if the best one is kept") {
  disk.files["rows"] = criteo_rows(100);
  const auto passes = [&](const std::string& cross, const std::string& more) {
    return job(fmt::format(R"(model: "lr" train: "rows" input {{ format: "criteo" {} }} {})", cross,
                           more))
        .passes();
  };
  const std::string cross = R"(cross: "C1:C2")";
  CHECK(passes("", R"(valid: "rows")") == 1);
  CHECK(passes(cross, "") == 2);
  CHECK(passes(cross, R"(valid: "rows")") == 4);
  CHECK(passes(cross, R"(valid: "rows" passes: 3)") == 3);
}

}  // namespace troupe::test
