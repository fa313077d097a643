#include "tests/fixtures/shop_rows.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct ShopScores : Workspace {
  ShopScores() {
    write("train.csv", shop_offers(3000));
    write("test.csv", shop_offers(900, 2));
  }

  /// Returns the AUC within users, by comparing all the pairs of lines in the file `scored`. Each
  /// line has a user and a label, and its score is in `column`.
  double auc_within_users(int column) const {
    return std::stod(output(
        fmt::format(R"(awk -F'\t' '$2 != "" {{ u[++n] = $1; y[n] = $2; s[n] = ${}; size[$1]++ }}
      END {{ for (i = 1; i <= n; i++) for (j = 1; j <= n; j++) if (u[i] == u[j] && y[i] > y[j]) {{
              pairs[u[i]]++; right[u[i]] += (s[i] > s[j]) + (s[i] == s[j]) / 2 }}
            for (g in pairs) {{ sum += size[g] * right[g] / pairs[g]; all += size[g] }}
            printf "%.9f", sum / all }}' scored)",
                    column)));
  }

  const std::string job =
      "troupe train --train train.csv --test test.csv --output m --threads 1 --item item --history "
      "history --passes 3 --batch-size 32 ";
};

}  // namespace

TEST_CASE_FIXTURE(ShopScores, "a click model reports its group AUC, entropy and calibration") {
  const Json result =
      json(job + "--model fm --label click --ignore buy,spend,coin --group user --valid test.csv");
  CHECK(result["warnings"].empty());
  const Json& test = result["test"];
  output("troupe predict m --data test.csv --keep user,click > scored");
  CHECK(test["group_auc"].get<double>() == doctest::Approx(auc_within_users(3)));
  CHECK(test["groups"].get<int>() + test["groups_left_out"].get<int>() == 97);
  const std::vector<std::string> ratios =
      lines(R"(awk '{ y += $2; p += $3; loss -= log($2 ? $3 : 1 - $3) }
    END { print loss / -(y * log(y / NR) + (NR - y) * log(1 - y / NR)); print p / y }' scored)");
  CHECK(test["normalised_entropy"].get<double>() == doctest::Approx(std::stod(ratios[0])));
  CHECK(test["calibration"].get<double>() == doctest::Approx(std::stod(ratios[1])));
  CHECK(json("troupe eval m --data test.csv --threads 2 --group user")["group_auc"] ==
        test["group_auc"]);
  CHECK(output("troupe inspect m") ==
        Has{fmt::format("group auc {:.4f}", test["group_auc"].get<double>())});
  CHECK(read("m/report.html") == Has{"Group AUC"});
  CHECK(read("m/history.csv") == Has{"valid_accuracy,valid_group_auc\n"});
}

TEST_CASE_FIXTURE(ShopScores, "each of several labels is predicted, scored and judged") {
  const Json result =
      json(job + "--model mmoe --labels coin,buy,spend --ignore click --group user");
  const Json& labels = result["test"]["labels"];
  CHECK(labels["buy"]["records"] == 600);
  CHECK_FALSE(result["test"].contains("auc"));
  REQUIRE(result["warnings"].size() == 1);
  CHECK(result["warnings"][0].get<std::string>() == Has{R"(label "coin": the model is no better)"});
  output("troupe predict m --data test.csv --keep user,buy,spend > scored");
  CHECK(labels["buy"]["group_auc"].get<double>() == doctest::Approx(auc_within_users(5)));
  CHECK(labels["spend"]["rmse"].get<double>() ==
        doctest::Approx(std::stod(output(
            R"(awk -F'\t' '{ sum += ($3 - $6) ^ 2 } END { print sqrt(sum / NR) }' scored)"))));
  CHECK(output("troupe eval m --data test.csv") == Has{R"(label "buy", 600 records: loss)"});
  CHECK(read("m/report.html") == Has{"<th>spend</th><th>Test</th>"});
  CHECK(json("troupe explain m --data test.csv")["columns"][0]["name"] == "price");
  CHECK(json("troupe check --data test.csv --model mmoe --labels coin,buy")["labels"]["buy"]
                                                                           ["missing"] == 300);
}

TEST_CASE_FIXTURE(Workspace, "a model that ranks items is compared with popularity") {
  write("events.csv", shop_events(400));
  output(
      R"(awk 'NR == 1 || NR % 10' events.csv > train.csv; awk 'NR == 1 || NR % 10 == 0' events.csv > test.csv)");
  const std::string job =
      "troupe train --model retrieval --user user --item item --train train.csv --valid test.csv "
      "--threads 1 --output m";
  const Json result = json(job);
  CHECK(result["warnings"].empty());
  CHECK(result["valid"]["ndcg_at_10"] > result["valid"]["popularity"]["ndcg_at_10"]);
  CHECK(output("troupe inspect m") == Has{"the most popular items get recall@10 0."});
  CHECK(read("m/report.html") == Has{"<th>Popularity</th>"});
  CHECK(read("m/history.csv") == Has{",valid_recall_at_10,valid_ndcg_at_10\n"});
  CHECK(error("troupe predict m --data test.csv", 2) == Has{"see troupe recommend"});
  CHECK(error("troupe explain m --data test.csv", 2) == Has{"ranks items"});
  CHECK(json("troupe check --data train.csv --model retrieval --user user --item item")["slots"]
            .size() == 1);

  // New users have no history, so the model can only give them the popular items.
  output("(echo user,item; seq 50 | sed 's/.*/new&,i&/') > test.csv");
  CHECK(log_of(job) == Has{"no better than recommending the most popular items"});
}

}  // namespace troupe::test
