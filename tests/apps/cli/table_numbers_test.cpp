// These tests train on tables whose labels are drawn from a known rule, so the best possible score
// is known too.

#include "tests/fixtures/tables.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(TableWorkspace, "a number predicts the label whatever its scale and offset") {
  // With the logit uniform from -4 to 4, the best AUC is 0.905.
  for (const auto& [lowest, width] : {std::pair{2015.0, 10.0},
                                      {48.8, 0.1},
                                      {1.7e9, 600.0},
                                      {1.7e12, 1e9},
                                      {0.0, 1e-9},
                                      {-1e20, 1e20}}) {
    write_table("label,x", 3000, [lowest = lowest, width = width](Random& random) {
      const double place = random.unit();
      return fmt::format("{},{}", draw(random, 8 * place - 4), lowest + width * place);
    });
    for (const char* model : {"", "--model lr", "--model ctr-dnn --hidden 16"}) {
      const std::string trial = fmt::format("{} with values from {}", model, lowest);
      INFO(trial);
      const Json scores = train(model)["test"];
      CHECK(scores["auc"] > 0.87);
      CHECK(scores["loss"] < 0.44);
    }
  }
}

TEST_CASE_FIXTURE(TableWorkspace, "a number may have any effect, and so may its absence") {
  write_table("label,x", 4000, [](Random& random) {
    const double x = random.unit();
    if (random.below(5) == 0)
      return fmt::format("1,{}",
                         std::array{"", "NaN", "n/a", "None", "?", "-", "<NA>"}[random.below(7)]);
    return fmt::format("{:d},{}", x < 0.2 || x > 0.8, x == 0 ? 1 : std::exp(20 * x));
  });
  for (const char* model : {"", "--model fm", "--model ctr-dnn --hidden 16"}) {
    INFO(std::string(model));
    const Json summary = train(model);
    CHECK(summary["settings"]["columns"]["x"] == "numbers");
    CHECK(summary["test"]["accuracy"] > 0.96);
  }
}

TEST_CASE_FIXTURE(TableWorkspace,
                  "codes are told from quantities by their names and their values") {
  write_table("label,row,userid,token,c7,c8,price", 6000, [row = 0](Random& random) mutable {
    const uint32_t user = random.below(100);
    const uint32_t code = random.below(100);
    const auto effect = [](uint64_t of) { return mix(of + 1) % 2 == 0 ? 2.0 : -2.0; };
    return fmt::format("{},{},{},t{:x},{},{},{}", draw(random, effect(user) + effect(code + 100)),
                       ++row, user, random.next(), code, random.below(100),
                       random.next() % 1'000'000'000);
  });
  const Json summary = train();
  CHECK(summary["settings"]["columns"] == Json{{"row", "nothing"},
                                               {"userid", "categories"},
                                               {"token", "nothing"},
                                               {"c7", "numbers and categories"},
                                               {"c8", "numbers"},
                                               {"price", "numbers"}});
  CHECK(summary["test"]["auc"] > 0.84);
  CHECK(train("--numeric c7,userid --model lr")["test"]["auc"] < 0.8);
}

TEST_CASE_FIXTURE(TableWorkspace, "the weekday and the hour of a time are features") {
  // 1 January 2024 was a Monday.
  for (const bool as_text : {true, false}) {
    write_table("label,when", 4000, [&](Random& random) {
      const uint32_t day = random.below(28);
      const uint32_t hour = random.below(24);
      const uint32_t second = random.below(3600);
      const bool label = (day % 7 >= 5 || hour < 6) != (random.below(20) == 0);
      if (!as_text)
        return fmt::format("{:d},{}", label, 1'704'067'200 + (day * 24 + hour) * 3600 + second);
      return fmt::format("{:d},2024-01-{:02} {:02}:{:02}:{:02}", label, day + 1, hour, second / 60,
                         second % 60);
    });
    CHECK(train()["test"]["accuracy"] > 0.93);
  }
}

TEST_CASE_FIXTURE(TableWorkspace, "a column of running text is read as words") {
  write_table("label,review", 500, [](Random& random) {
    const bool good = random.below(2) == 0;
    return fmt::format("{:d},\"It was w{}, w{} and {}!\"", good, random.below(999),
                       random.below(999), good ? "Great" : "dull");
  });
  CHECK(train("--output m")["test"]["accuracy"] > 0.99);
  CHECK(output("troupe export m --to tsv --names | cut -f1") == Has{"\ngreat\n"});
}

TEST_CASE_FIXTURE(TableWorkspace, "the values of sparse features may have any scale") {
  for (const double unit : {1e-6, 4e4}) {
    for (const auto& [format, row] : {std::pair{".vw", "{} |c c{} |n price:{}"},
                                      {".svm", "{} {}:1 9:{}"},
                                      {".ffm", "{} 0:{}:1 1:9:{}"}}) {
      write_table(
          "", 2000,
          [&, row = row](Random& random) {
            const double place = random.unit();
            return fmt::format(fmt::runtime(row), 2 * draw(random, 8 * place - 4) - 1,
                               random.below(3), place * unit);
          },
          format);
      const std::string trial = fmt::format("{} with the unit {}", format, unit);
      INFO(trial);
      CHECK(json(fmt::format("troupe train --threads 1 --model lr --train train{0} --test test{0}",
                             format))["test"]["loss"] < 0.43);
    }
  }
}

TEST_CASE_FIXTURE(TableWorkspace, "a model keeps its scales when it predicts and trains on") {
  write_table("label,x,city", 2000, [](Random& random) {
    const double place = random.unit();
    return fmt::format("{},{},c{}", draw(random, 8 * place - 4), 1e6 + place, random.below(3));
  });
  const Json first = train("--model deepfm --hidden 8 --output m");
  CHECK(json("troupe eval m --data test.csv") == first["test"]);
  CHECK(json("troupe inspect m")["format_version"] == 2);
  CHECK(printed("head -n 2 test.csv | troupe predict m --data -") ==
        output("troupe predict m --data test.csv > all; head -n 1 all"));
  const auto scales = [&](const std::string& flags) {
    return printed("troupe train --print-job " + flags + " | grep 'centre\\|knots'");
  };
  CHECK(scales("--init-from m --train test.csv") == scales("--model lr --train train.csv"));
  CHECK(
      json("troupe train --init-from m --model deepfm --hidden 8 --train train.csv --test test.csv")
          ["test"]["auc"] > 0.87);

  output(
      "troupe convert --data train.csv --to recordio --output first; troupe convert --data "
      "test.csv --to recordio --output second");
  CHECK(digest("--model deepfm --hidden 8 --train first") == first["model_digest"]);
  CHECK(json("troupe eval m --data second") == first["test"]);
}

TEST_CASE_FIXTURE(TableWorkspace, "the mean prediction does not swing with the seed") {
  write("train", criteo_rows(30'000));
  for (const char* model : {"lr", "ctr-dnn --hidden 64,64"}) {
    for (int seed = 1; seed <= 4; ++seed) {
      const Json scores =
          json(fmt::format("troupe train --threads 1 --format criteo --train train --test train "
                           "--model {} --seed {}",
                           model, seed))["test"];
      CHECK(scores["mean_prediction"].get<double>() ==
            doctest::Approx(scores["mean_label"].get<double>()).epsilon(0.05).scale(0));
    }
  }
  const std::string job = "--model lr --format criteo --train train ";
  CHECK(digest(job) == digest(job + "--pipe cat"));
  CHECK(digest(job) != digest(job + "--set cool_down=false"));
}

TEST_CASE_FIXTURE(TableWorkspace, "a file that is listed twice draws one warning") {
  output("troupe generate customers --rows 200 > rows.csv");
  const Json warnings =
      json("troupe train --model lr --label churned --train rows.csv rows.csv")["warnings"];
  CHECK(std::ranges::count_if(warnings, [](const Json& warning) {
          return warning.get<std::string>().find("more than once") != std::string::npos;
        }) == 1);
}

TEST_CASE_FIXTURE(TableWorkspace, "the end of a small file does not set the mean prediction") {
  write("rows", criteo_rows(30'000));
  // The last 8,000 rows lose every second click.
  output(R"(awk 'NR > 22000 && NR % 2 { sub(/^1/, "0") } 1' rows > train)");
  const Json scores = json(
      "troupe train --threads 1 --format criteo --model lr --train train --test train")["test"];
  CHECK(scores["mean_prediction"].get<double>() ==
        doctest::Approx(scores["mean_label"].get<double>()).epsilon(0.05).scale(0));
}

}  // namespace troupe::test
