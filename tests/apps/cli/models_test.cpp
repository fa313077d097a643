#include <cmath>

#include "tests/fixtures/model_workspace.hpp"

namespace troupe::test {
namespace {

struct BuiltIn {
  std::string format, model, score;
  double least;
};

const std::vector<BuiltIn> kBuiltIns{
    {"criteo", "fm", "auc", 0.6},
    {"criteo", "wide-deep --hidden 16", "auc", 0.57},
    {"criteo", "deepfm --hidden 16", "auc", 0.57},
    {"criteo", "two-tower --hidden 16", "auc", 0.6},
    {"fasttext", "text-cnn --dim 8", "accuracy", 0.9},
    {"fasttext", "text-lstm --dim 8", "accuracy", 0.9},
    {"fasttext", "text-gru --dim 8", "accuracy", 0.9},
    {"ranking", "pairwise --dim 16 --hidden 16", "accuracy", 0.95},
    {"text", kSmallWord2vec, "words", 600},
    {"triples", "transe --dim 32 --batch-size 32", "hits_at_10", 0.9},
    {"triples", "distmult --dim 32 --batch-size 32", "hits_at_10", 0.9},
    {"triples", "complex --dim 32 --batch-size 32", "hits_at_10", 0.9},
    {"triples", "rotate --dim 32 --batch-size 32", "hits_at_10", 0.9}};

}  // namespace

TEST_CASE_FIXTURE(ModelWorkspace, "each built-in model learns and is saved whole") {
  for (const BuiltIn& each : kBuiltIns) {
    INFO(each.model);
    const Json test = train(each.format, each.model + " --output m")["test"];
    CHECK(test[each.score] >= each.least);
    CHECK(json(fmt::format("troupe eval m --data {}-test", each.format)) == test);
  }
}

TEST_CASE_FIXTURE(ModelWorkspace,
                  "each built-in model has the same bits on a cluster that loses nodes") {
  for (const BuiltIn& each : kBuiltIns) {
    INFO(each.model);
    const std::string job = on(each.format, each.model) +
                            " --mode sync --passes 4 --schedule linear --pipe 'bash gate'";
    write("gate", "cat");
    const Json calm = json("troupe train --threads 1 --output calm " + job);
    // This pipe command stalls the second pass, so that the nodes are killed in the middle of the
    // job.
    write("gate",
          "if [[ $TROUPE_FILE != *-test ]] && grep -q 'pass 1 of' master.log && mkdir held; then "
          "sleep 30; fi; cat");
    output(R"(rm -rf held state
      begin() { master 2 --state state; shard 0; worker worker0 --allow-pipe; }
      begin; shard 1; worker worker1 --allow-pipe
      start job troupe train $MASTER --output m --json --checkpoint-every 0.05 )" +
           job + R"(
      await test -d held
      kill -9 $master $shard0 $worker0 $worker1; wait $master $shard0 || true
      begin
      ends_with 0 job)");
    const Json result = read_json("job.out");
    CHECK(result.at("model_digest") == calm.at("model_digest"));
    CHECK(result.at("test") == calm.at("test"));
    CHECK(printed("troupe export m --to tsv") == output("troupe export calm --to tsv"));
  }
}

TEST_CASE_FIXTURE(ModelWorkspace, "word2vec puts a word beside its topic in each mode") {
  for (const char* command :
       {"train", "train --mode sync", "launch --shards 2 --trainers 2 --mode geo"}) {
    const Json result = json(
        fmt::format("troupe {} {} --lowercase --output m", command, on("text", kSmallWord2vec)));
    CHECK(result["words_per_second"].get<double>() * result["train_seconds"].get<double>() ==
          doctest::Approx(5 * 24'000).epsilon(0.001));
    CHECK(output("troupe neighbours m B3 --top-k 19 | cut -c1 | uniq") == "b\n");
  }
  CHECK(error("troupe neighbours m zebra") == Has{"5 times or more"});
  CHECK(error("troupe predict m --data text", 2) == Has{"predicts nothing"});
}

TEST_CASE_FIXTURE(ModelWorkspace, "a vocabulary has the words that are common enough and grows") {
  write("one", "a b a c a b\n");
  write("two", "d d c b\n");
  const std::string words = "troupe export m --to word2vec | cut -d' ' -f1 | tail -n +2 | xargs";
  output(fmt::format("troupe train --format text --train one --min-count 2 --output m --model {}",
                     kSmallWord2vec));
  CHECK(output(words) == "a b\n");
  output("troupe train --init-from m --train two two two --output m");
  CHECK(output(words + " -n1 | sort | xargs") == "a b c d\n");
  CHECK(error("troupe train --model word2vec --format text --train one") ==
        Has{"lower --min-count"});

  write("labelled", "__label__x a b a\n__label__y a c c\n");
  output("troupe train --model bow --format fasttext --train labelled --min-count 2 --output m");
  CHECK(output(words) == "a c\n");
}

TEST_CASE_FIXTURE(ModelWorkspace, "subsampling keeps a common word as often as its formula says") {
  train("text",
        "word2vec --dim 2 --passes 1 --set layer.loss.skip_gram.subsample=0.001 --output m");
  double kept = 0;
  for (const auto& [id, count] : counts("m")) kept += static_cast<double>(count);
  CHECK(kept / 24'000 == doctest::Approx(std::sqrt(0.08) + 0.08).epsilon(0.01));
}

TEST_CASE_FIXTURE(ModelWorkspace, "filtered ranks are those that predict's scores give") {
  output(R"(tail -n 20 triples > valid; head -n -20 triples > some; mv some triples
    printf 'e1\tlike\tstranger\n' | tee -a all-triples >> triples-test)");
  const Json test = train("triples",
                          "complex --dim 8 --passes 3 --valid valid --output m --set "
                          "layer.loss.triple_loss.inverse_relations=false")["test"];
  const std::vector<std::string> found = lines(R"sh(
    for h in e{0..39} stranger; do for r in like before; do for t in e{0..39} stranger; do echo $h $r $t; done; done; done > every
    troupe predict m --data every | paste every - | awk '
      FILENAME == "-" { score[$1, $2, $3] = $4; entity[$1]; next }
      FILENAME == "all-triples" { known[$1, $2, $3]; next }
      { tail = head = 1; own = score[$1, $2, $3]
        for (e in entity) {
          if (!(($1, $2, e) in known) && score[$1, $2, e] >= own) ++tail
          if (!((e, $2, $3) in known) && score[e, $2, $3] >= own) ++head
        }
        n += 2; mrr += 1 / tail + 1 / head; hits += (tail <= 3) + (head <= 3); ranks += tail + head }
      END { OFMT = "%.9f"; print mrr / n; print hits / n; print ranks / n }' - all-triples triples-test)sh");
  CHECK(test["records"] == 31);
  CHECK(test["mrr"].get<double>() == doctest::Approx(std::stod(found.at(0))));
  CHECK(test["hits_at_3"].get<double>() == doctest::Approx(std::stod(found.at(1))));
  CHECK(test["mean_rank"].get<double>() == doctest::Approx(std::stod(found.at(2))));
  CHECK(train("triples", "transe").at("model_digest") ==
        digest("--model transe --format triples --train triples"));
}

TEST_CASE_FIXTURE(ModelWorkspace,
                  "pairwise scores a query and a text and reads Paddle's unlabelled slots") {
  const double accuracy =
      train("ranking", "pairwise --passes 1 --lr 0.01 --output m")["test"]["accuracy"];
  CHECK(std::stod(output(R"(cut -f1,2 ranking-test | troupe predict m --data - > right
    cut -f1,3 ranking-test | troupe predict m --data - | paste right - | awk '$1 > $2' | wc -l)")) ==
        doctest::Approx(200 * accuracy));
  write(
      "simnet",
      R"(multi_slot_desc { slots { name: "q" type: "uint64" } slots { name: "pos" type: "uint64" } slots { name: "neg" type: "uint64" } })");
  write("ids", "1 1 2 1 2 1 3\n");
  output(
      "troupe train --model pairwise --feed simnet --use-slots '*' --train ids --passes 1 --output "
      "m");
  CHECK(counts("m") == Counts{{1, 2}, {2, 1}, {3, 1}});
  CHECK(error("troupe train " + on("ranking", "bow"), 2) == Has{"needs labels"});
}

TEST_CASE_FIXTURE(ModelWorkspace,
                  "a classifier takes several labels a line and learns from word order") {
  output(R"sh(for i in {1..300}; do
    echo "__label__a __label__c x y"; echo "y __label__b x __label__b"; echo "__label__n$((i % 40)) w$((i % 40))"
    done | tee fasttext-test > fasttext)sh");
  CHECK(train("fasttext", "bow --ngrams 2 --passes 10 --lr 0.02 --output m")["test"]["accuracy"] ==
        1);
  CHECK(output("echo x y | troupe predict m --data - --top-k 2 | cut -f1,3 | xargs -n1 | sort | "
               "xargs") == "__label__a __label__c\n");
  CHECK(train("fasttext", "bow --passes 10 --lr 0.02")["test"]["accuracy"].get<double>() < 0.7);
}

TEST_CASE_FIXTURE(ModelWorkspace, "validation stops a job early and keeps its best pass") {
  const Json result = train("criteo",
                            "ctr-dnn --hidden 16 --valid criteo-test --passes 30 --patience 2 "
                            "--save-every-pass --output m");
  const int best = result["best_pass"];
  CHECK(result["passes"] == best + 2);
  CHECK(result["test"] == result["valid"]);
  CHECK(json("troupe eval m --data criteo-test") == result["valid"]);
  CHECK(train("criteo", fmt::format("ctr-dnn --hidden 16 --passes {}", best)).at("model_digest") ==
        result.at("model_digest"));
  for (int pass = 1; pass <= best + 2; ++pass) {
    CHECK(
        json(fmt::format("troupe eval m/pass-{} --data criteo-test", pass))["auc"].get<double>() <=
        result["valid"]["auc"].get<double>());
  }
}

TEST_CASE_FIXTURE(ModelWorkspace, "a job that has kept a pass resumes only to the same output") {
  const std::string job =
      "troupe train --state state --valid criteo-test --passes 3 --pipe 'bash gate' --set "
      "task_attempts=1 " +
      on("criteo", "lr");
  write("gate", "test ! -e m/__model__ && cat");
  CHECK(error(job + " --output m") == Has{"pipe command"});
  write("gate", "cat");
  CHECK(error(job + " --output other") == Has{"settings differ: output"});
  const Json result = json(job + " --output m");
  CHECK(result.at("model_digest") == json("troupe inspect m").at("model_digest"));
}

TEST_CASE_FIXTURE(ModelWorkspace, "input that teaches a model nothing draws a warning") {
  output(R"(tr ' ' '\n' < text > single; sed 's/[^\t]*$/1/' ranking > labelled
    seq -f '__label__news,word%g more' 40 > unspaced
    troupe convert --data fasttext --format fasttext --to recordio --output packed)");
  const auto logs = [&](const std::string& flags) {
    return output("troupe train --dim 2 --passes 1 2>&1 --model " + flags);
  };
  CHECK(logs("word2vec --format text --train single") == Has{"24000 words gave only 0 pairs"});
  CHECK(logs("pairwise --format ranking --train labelled") == Has{"seems to be a label"});
  CHECK(logs("bow --format fasttext --train unspaced") == Has{"a space must follow each label"});
  CHECK(logs("text-cnn --format recordio --train packed") == Has{"convert them with --lowercase"});
  CHECK(logs("pairwise --format ranking --train ranking") != Has{"warning"});
}

TEST_CASE_FIXTURE(ModelWorkspace, "a CSV may name its classes or have no label") {
  write("named", "label,x\ncat,a\ndog,b\n3.0,c\n");
  output("troupe train --model bow --format csv --train named --passes 30 --output m");
  CHECK(output("troupe predict m --data named | cut -f1 | xargs") == "cat dog 3\n");
  output("(echo head,relation,tail; tr '\\t' , < triples) > edges");
  CHECK(
      json(
          "troupe train --model transe --format csv --train edges --passes 1")["records_trained"] ==
      234);
}

TEST_CASE_FIXTURE(ModelWorkspace,
                  "a model that is trained on thinned negatives predicts the true rate") {
  output("troupe generate clicks --rows 40000 | awk '$1 == 1 || NR % 4 == 0' > criteo");
  const auto bias = [&](const std::string& flags) {
    const Json test = train("criteo", "lr --optimizer adagrad --schedule linear " + flags)["test"];
    return test["mean_prediction"].get<double>() - test["mean_label"].get<double>();
  };
  CHECK(bias("") > 0.15);
  CHECK(std::abs(bias("--kept-negatives 0.25")) < 0.04);
}

TEST_CASE_FIXTURE(ModelWorkspace,
                  "initial values and rate factors and schedules reach the weights") {
  write("graph", R"(table { name: "t" width: 1 init_value: 1 rate_factor: 0.5 }
    layer { name: "e" input: "@ids" embedding { table: "t" } } layer { name: "p" input: "e" pool {} }
    layer { name: "loss" input: "p" squared_error {} } optimizer { name: "sgd" learning_rate: 0.5 })");
  write("rows", "3.5 1:1\n3.5 1:1\n");
  const std::string job =
      " --model graph --format libsvm --train rows --batch-size 1 --output m --schedule linear "
      "--set final_rate=0 > /dev/null; troupe export m --to tsv";
  // The weight starts at 1. It moves half of the way to 3.5, and then a quarter of what is left.
  CHECK(output("troupe train --threads 1" + job) == "1\t2.5625\n");
  CHECK(output("troupe launch --shards 2 --trainers 1 --threads 1 --staleness 0" + job) ==
        "1\t2.5625\n");
  CHECK(output("troupe predict m --data rows | uniq") == "2.5625\n");

  train("criteo",
        "ctr-dnn --hidden 100 --output m --set layer.hidden.weights.init_stddev=0.5 "
        "layer.hidden.weights.rate_factor=0");
  const double deviation = std::stod(output(
      "troupe export m --to tsv --table hidden.weights | cut -f2- | xargs -n1000 | "
      "awk '{ for (i = 1; i <= NF; ++i) sum += $i * $i; n += NF } END { print sqrt(sum / n) }'"));
  CHECK(deviation == doctest::Approx(0.5).epsilon(0.005));
}

}  // namespace troupe::test
