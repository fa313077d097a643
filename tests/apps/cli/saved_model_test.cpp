#include <cmath>

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct ClickModel : Workspace {
  ClickModel() {
    write("train", criteo_rows(3000));
    write("test", criteo_rows(3000, 2));
    trained = json(
        "troupe train --model ctr-dnn --hidden 96,80 --format criteo --train train "
        "--test test --output m --threads 3");
  }
  Json trained;
};

}  // namespace

TEST_CASE_FIXTURE(ClickModel, "eval repeats the figures that training printed") {
  CHECK(json("troupe eval m --data test --threads 1") == trained["test"]);
  CHECK(json("troupe eval m --data test --threads 4") == trained["test"]);
}

TEST_CASE_FIXTURE(ClickModel, "the test figures are those that predict's output gives") {
  std::array<std::vector<double>, 2> scores;
  double loss = 0;
  double correct = 0;
  for (const std::string& line : lines("troupe predict m --data test | paste <(cut -f1 test) -")) {
    const bool clicked = line[0] == '1';
    const double score = std::stod(line.substr(2));
    scores[clicked ? 1 : 0].push_back(score);
    loss -= std::log(clicked ? score : 1 - score);
    correct += (score > 0.5) == clicked ? 1 : 0;
  }
  double right = 0;
  for (const double high : scores[1]) {
    for (const double low : scores[0]) right += high > low ? 1 : high == low ? 0.5 : 0;
  }
  const Json& test = trained["test"];
  CHECK(test["auc"] == right / static_cast<double>(scores[0].size() * scores[1].size()));
  CHECK(test["accuracy"] == correct / 3000);
  CHECK(test["mean_label"] == static_cast<double>(scores[1].size()) / 3000);
  CHECK(test["loss"].get<double>() == doctest::Approx(loss / 3000));
}

TEST_CASE_FIXTURE(ClickModel, "a test set of one class has no AUC") {
  output("grep ^1 test > clicked");
  CHECK(json("troupe eval m --data clicked").at("auc").is_null());
  CHECK(output("troupe eval m --data clicked") == Has{"auc undefined"});
}

TEST_CASE_FIXTURE(ClickModel, "predict reads criteo rows without labels and from stdin") {
  const std::string scores = printed("troupe predict m --data test");
  CHECK(output("cut -f2- test | gzip | troupe predict m --data -") == scores);
  CHECK(output("troupe predict m --data test --output scores; cat scores") == scores);
  write("nothing", std::string(38, '\t') + "\n");
  CHECK(lines("troupe predict m --data nothing").size() == 1);
}

TEST_CASE_FIXTURE(ClickModel, "a failed predict leaves no half of a file") {
  output("echo oops >> test; echo earlier > scores");
  CHECK(error("troupe predict m --data test --output scores") == Has{"test:3001: "});
  CHECK(output("cat scores*") == "earlier\n");
  CHECK(error("troupe predict m --data train > /dev/full") == Has{"cannot write"});
}

TEST_CASE_FIXTURE(ClickModel, "predict does not take a title or a short row in silence") {
  write("titled", "Report" + std::string(39, '\t') + "\n" + criteo_rows(2));
  CHECK(error("troupe predict m --data titled") == Has{R"(titled:1: the label "Report")"});
  CHECK(log_of("sed '3s/\\t[^\\t]*$//' test | troupe predict m --data -") ==
        Has{"-:3: some rows have a label"});
  CHECK(error("troupe predict m --data test --output ./test", 2) == Has{"their own input"});
}

TEST_CASE_FIXTURE(Workspace, "predict gives one line for each record in order") {
  write("train", "1 7 1 1\n1 8 1 0\n");
  output("troupe train --model lr --feed feed --train train --passes 5 --output m");
  write("data", "1 7 1 0\n1 8\n1 999 0\n0\nbad\n1 7\n");
  const auto scores = lines("troupe predict m --data data --max-bad-rows 1");
  REQUIRE(scores.size() == 6);
  CHECK(std::stod(scores[0]) > std::stod(scores[2]));
  CHECK(std::stod(scores[1]) < std::stod(scores[2]));
  CHECK(scores[3] == scores[2]);
  CHECK(scores[4].empty());
  CHECK(scores[5] == scores[0]);
}

TEST_CASE_FIXTURE(Workspace, "exported weights give the predicted probability") {
  write("train", libsvm_rows(500));
  output("troupe train --model lr --format libsvm --train train --output m");
  const auto weight = [&](const std::string& flags) {
    return std::stod(output("troupe export m --to tsv " + flags + " | sed -n 1p | cut -f2"));
  };
  const double logit = 0.5 * weight("") + weight("--table linear.bias");
  CHECK(std::stod(output("echo 1:0.5 | troupe predict m --data -")) ==
        doctest::Approx(1 / (1 + std::exp(-logit))));
  CHECK(error("troupe export m --to tsv --table nope", 2) == Has{"linear.bias"});
}

TEST_CASE_FIXTURE(Workspace, "a text classifier gives its labels in order of probability") {
  write("train", fasttext_rows(3000));
  write("test", fasttext_rows(300, 2));
  const Json result = json(
      "troupe train --model bow --format fasttext --train train --test test --passes 2 --output m");
  CHECK(result["test"]["accuracy"] == 1);
  CHECK_FALSE(result["test"].contains("auc"));

  write("data", "trains3 trains4\n\nnever seen\n__label__other cats1 cats2\n");
  const auto best = lines("troupe predict m --data data");
  REQUIRE(best.size() == 4);
  CHECK(best[0].starts_with("__label__trains\t0."));
  CHECK(best[1] == best[2]);
  CHECK(best[3].starts_with("__label__cats\t0."));
  CHECK(output(
            "troupe predict m --data data --top-k 9 | "
            "awk -F'\\t' '{ print NF, ($2 >= $4 && $4 >= $6), ($2 + $4 + $6 > 0.9999) }' | uniq") ==
        "6 1 1\n");
}

TEST_CASE_FIXTURE(ClickModel, "inspect shows the model and finds damage") {
  const Json model = json("troupe inspect m");
  CHECK(model["tables"][0]["rows"] == counts("m").size());
  CHECK(model["tables"][1] ==
        Json{{"name", "hidden.1.weights"}, {"dense", true}, {"rows", 273}, {"width", 96}});
  CHECK(model["training"]["records_trained"] == 3000);
  CHECK(output("troupe inspect m") == Has{"fully_connected { width: 96 width: 80"});
  output("truncate -s -1 m/0003-*");
  CHECK(error("troupe inspect m") == Has{"m/0003-"});
}

TEST_CASE_FIXTURE(Workspace,
                  "training on from a serving export warns that the optimiser starts anew") {
  write("data", libsvm_rows(20));
  output(
      "troupe train --model lr --format libsvm --train data --output m; troupe export m --to "
      "serving --output small");
  CHECK(log_of("troupe train --init-from small --train data") == Has{"starts from zero"});
  CHECK(log_of("troupe predict small --data data").empty());
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a starting model that no pass beats is kept") {
  const std::string good = digest("$JOB --passes 2 --output m");
  output("cp -r m before; awk '{ $NF = 1 - $NF } 1' train > flipped");
  const std::string bad_day =
      " --init-from m --train flipped --valid test --test test --passes 9 --patience 2 --output ";
  for (const std::string& command : {"train" + bad_day + "m", "launch" + bad_day + "other"}) {
    const Json result = json("troupe " + command);
    CHECK(result["kept_starting_model"] == true);
    CHECK(result["best_pass"] == 0);
    CHECK(result["passes"] == 2);
    CHECK(result["model_digest"] == good);
    CHECK(result["test"]["auc"] == json("troupe eval before --data test")["auc"]);
    CHECK(result["warnings"].dump() == Has{"no pass beat the starting model"});
  }
  CHECK(output("troupe train" + bad_day + "./m/") == Has{"kept     the starting model"});
  CHECK(output("diff -r -x history.csv -x report.html before m") == "");
  CHECK(json("troupe inspect other").at("model_digest") == good);
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a pass that beats the starting model replaces it") {
  output("head -n 16 train > few; troupe train $MODEL --train few --output m");
  output("echo oops >> train; echo oops >> test");
  const Json result = json(
      "troupe train --init-from m --train train --valid test --passes 2 --max-bad-rows 9 "
      "--output m");
  CHECK(result["kept_starting_model"] == false);
  CHECK(result["bad_rows"] == 2);
  CHECK(result["model_digest"] == json("troupe inspect m").at("model_digest"));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a waiting job takes a newer starting model only if it fits") {
  output(R"sh(troupe generate customers --rows 300 --output a.csv
    troupe generate customers --rows 300 --seed 2 --output b.csv
    new() { troupe train --model lr --label churned --output m --train $1; }
    new a.csv; cluster 2 1
    replaced_by() {
      start first troupe train $MASTER $JOB --workers 2; logged first "waiting for"
      start job troupe train $MASTER --init-from m --train a.csv --output out
      await status_has '"queued_jobs":1'; "$@"; troupe cancel $MASTER
    }
    replaced_by troupe train --init-from m --train b.csv --output m; ends_with 0 job
    replaced_by new b.csv; ends_with 1 job)sh");
  CHECK(read("job.log") == Has{"it has been replaced since the job was made"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a launch that is interrupted while it saves leaves no rows") {
  // A named pipe in the place of the manifest's draft keeps the save from ending.
  for (const std::string folder : {"m", "m/pass-1"}) {
    output("FOLDER=" + folder + R"sh(; export FOLDER; rm -rf m
      start job troupe launch $JOB --output m $([[ $FOLDER == m ]] || echo --save-every-pass) \
        --pipe '[[ ! -d m ]] || { mkdir -p $FOLDER; mkfifo $FOLDER/__model__.draft; }; cat'
      await compgen -G "$FOLDER/0000-????????????????.troupe-rows"
      kill $job; ends_with 143 job)sh");
    CHECK(output("find m ! -type d") == "");
  }
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a model names the streams that it was trained on") {
  for (const std::string command : {"train", "launch"}) {
    output("cat train | troupe " + command + " $MODEL --train - <(cat test) --output m");
    CHECK(json("troupe inspect m")["training"]["train"] == Json{"(stdin)", "(stream-1)"});
  }
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a model that is saved among the training files is not data") {
  output("mkdir days; mv train days");
  for (const std::string folder : {"days/model", "days/model", "days", "days"}) {
    CHECK(json("troupe train $MODEL --train days --save-every-pass --passes 1 --output " +
               folder)["records_trained"] == 4000);
  }
}

TEST_CASE_FIXTURE(ClusterWorkspace, "no command writes its output over a file of a model") {
  output("troupe train $JOB --output m; cp -r m before; ln -s m link");
  for (const std::string command :
       {"export m --to tsv", "export m --to onnx", "predict m --data test"}) {
    for (const std::string file :
         {"m/__model__", "link/history.csv", "m/report.html", "m/0000-*"}) {
      CHECK(error(fmt::format("troupe {} --output {}", command, file), 2) ==
            Has{"belongs to a saved model"});
    }
  }
  CHECK(error("troupe export m --to serving --output link/", 2) == Has{"the model's own folder"});
  CHECK(output("diff -r before m") == "");
  output("troupe export m --to tsv --output m/rows.tsv");
  output("mkdir small; for again in 1 2; do troupe export m --to serving --output small; done");
  CHECK(printed("troupe predict small --data test") == output("troupe predict m --data test"));
}

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "a signal leaves no partial output, and the old one as it was") {
  output("troupe train $JOB --output m; mkfifo input; echo old > scores");
  for (const auto& [signal, status] : {std::pair{"INT", 130}, {"TERM", 143}, {"HUP", 129}}) {
    output(fmt::format(R"(
      exec 3<>input; cat test >&3
      env --default-signal=INT troupe predict m --data - --output scores <&3 & job=$!
      await test -e scores.partial; kill -{} $job; ends_with {} job)",
                       signal, status));
    CHECK_FALSE(exists("scores.partial"));
    CHECK(read("scores") == "old\n");
  }
}

}  // namespace troupe::test
