#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(Workspace, "days of CSV logs train one after another and the next is scored") {
  for (uint64_t day = 1; day <= 4; ++day) write(fmt::format("plain{}", day), csv_rows(3000, day));
  output(R"sh(
    for day in 1 2 3 4; do
      awk -v day=$day '{ print (NR == 1 ? "id" : "r" day "-" NR) "," $0 }' plain$day > day$day
    done
    awk -F, '{ for (i = NF; i > 0; --i) printf "%s%s", $i, (i > 1 ? ";" : "\r\n") }' day3 > turned3
    cut -d, -f1,3- day4 > unlabelled4)sh");
  CHECK(log_of("troupe train --threads 1 --model lr --format csv --train day1 --output m") ==
        Has{"nothing                 --categorical  \"id\""});
  const Json first = json("troupe eval m --data day4");
  CHECK(log_of("troupe train --threads 1 --init-from m --train day2 --output m") !=
        Has{"kinds of the columns"});
  const std::string third = digest("--init-from m --train day3");
  CHECK(third == digest("--init-from m --train turned3 --output m"));
  CHECK(json("troupe eval m --data day4")["auc"] > first["auc"].get<double>());

  output("troupe predict m --data unlabelled4 --keep id > scored");
  CHECK(printed("cut -f1 scored") == output("tail -n +2 day4 | cut -d, -f1"));
  CHECK(printed("cut -f2 scored") == output("troupe predict m --data - < day4"));
}

TEST_CASE_FIXTURE(Workspace, "a column of numbers with separators or units draws a warning") {
  for (const std::string cell : {"\"1,000.5\"", "$3", "12 kg", "7%", "68fd1e64"}) {
    write("rows", "label,x\n1,2\n0," + cell + "\n");
    CHECK((log_of("troupe check --format csv --data rows") == Has{"not a plain number"}) ==
          (cell != "68fd1e64"));
  }
}

TEST_CASE_FIXTURE(Workspace,
                  "a column's kind is guessed from all the files, and doubts are voiced") {
  const auto check = [&](const std::string& cells) {
    output("echo label,x | tee first > second; echo 1, >> first; printf '0,%s\\n' " + cells +
           " >> second");
    return json("troupe check --format csv --data first second");
  };
  CHECK(check("1.5 2.5")["columns"]["x"] == "numbers");
  CHECK(check("''")["warnings"].dump() == Has{"empty in all the rows"});
  CHECK(check("'a|b' 'b|c'")["warnings"].dump() == Has{"--list-separator '|'"});
  CHECK(check("'9\u00a0241' '1\u202f000'")["warnings"].dump() == Has{"not a plain number"});
  CHECK(check("01/02/2024")["warnings"].dump() == Has{"month first"});
  const Json dates = check("01/02/2024 13/02/2024");
  CHECK(dates["warnings"].empty());
  CHECK(dates["slots"][4] ==
        Json{{"name", "x.month"}, {"floats", 1}, {"lowest", 2}, {"highest", 2}});
}

TEST_CASE_FIXTURE(Workspace, "kept cells stay one cell of text, also for a bad row") {
  write("train", "label,x\n1,1\n0,2\n");
  write("rows", "name,x\n\"a\tb\nc\",1\n=1+1,2\n-7,oops\n");
  output("troupe train --model lr --format csv --train train --output m");
  CHECK(output("troupe predict m --data rows --keep name --max-bad-rows 1 | sed 's/0\\..*/P/'") ==
        "a\\tb\\nc\tP\n'=1+1\tP\n-7\t\n");
  CHECK(read("_bad_rows.txt") == Has{"-7,oops\n"});
}

TEST_CASE_FIXTURE(Workspace, "a row of weight 2 moves the model as two such rows do") {
  write("weighted", "label,x,w\n1,a,2\n0,b,1\n0,b,0\n");
  write("repeated", "label,x\n1,a\n1,a\n0,b\n");
  const std::string job = "troupe train --model lr --optimizer sgd --format csv --passes 3 ";
  output(job + "--train weighted --weight w --output w; " + job + "--train repeated --output r");
  const auto scores = [&](const std::string& model) {
    return printed("troupe predict --data repeated " + model + " | cut -c1-7");
  };
  CHECK(scores("w") == scores("r"));
  output(job + "--train weighted --ignore w --output plain");
  CHECK(scores("plain") != scores("r"));
}

TEST_CASE_FIXTURE(Workspace, "a CSV whose classes have names converts, and trains the same") {
  write("pets.csv", "label,sound\ncat,purr\ndog,bark\ncow,moo\ncat,mew\n");
  output("troupe convert --data pets.csv --format csv --to recordio --output packed");
  CHECK(digest("--model bow --format recordio --train packed") ==
        digest("--model bow --format csv --train pets.csv"));
}

TEST_CASE_FIXTURE(Workspace, "a first line that looks like a row draws a warning") {
  const auto warns = [&](const std::string& text, const std::string& label) {
    write("rows.csv", text);
    return log_of("troupe check --data rows.csv --label " + label) == Has{"pass --no-header"};
  };
  CHECK(warns("5,31.9,1\n6,20.6,0\n7,1.5,1\n", "1"));
  CHECK(warns("p,x,s\ne,x,y\np,b,s\n", "p"));
  CHECK(warns("red,small,yes\nblue,big,no\nred,big,yes\n", "yes"));
  CHECK_FALSE(warns("0,1,2,y\n5,31.9,4,1\n6,20.6,4,0\n", "y"));
  CHECK_FALSE(warns("y,kind,2024\n1,a,31.9\n0,b,20.6\n", "y"));
  write("ratings.dat", "1::152::0::978300760\n2::130::1::978301760\n");
  CHECK(json("troupe check --data ratings.dat --no-header --label 3")["rows"] == 2);
}

TEST_CASE_FIXTURE(Workspace,
                  "a pipe command gets a Parquet file as it is, and may open it by name") {
  write("rows.parquet", std::string("PAR1\x15\0", 6) + "\nlabel,x\n1,a\n0,b\n");
  CHECK(json(R"(troupe check --format csv --data rows.parquet --pipe 'tail -n +2 "$TROUPE_FILE"')")
            ["rows"] == 2);
}

TEST_CASE_FIXTURE(Workspace, "a column or a quote that may be misread draws one warning") {
  const auto warning = [&](const std::string& command) {
    const Json warnings = json(command)["warnings"];
    REQUIRE(warnings.size() == 1);
    return warnings[0].get<std::string>();
  };
  write("logs/day=1/a.csv", "label,x\n1,a\n0,b\n");
  write("logs/day=2/a.csv", "label,x\n1,a\n0,b\n");
  CHECK(warning("troupe check --data logs") == Has{"the column \"day\" from the folder's name"});
  write("grown.csv", "label,x,p\n1,a,c\n0,b,d\n");
  CHECK(warning("troupe check --data logs/day=1 grown.csv") ==
        Has{"grown.csv: the model does not read the column \"p\""});
  write("quote.psv", "label|x\n1|\"big tv\n0|plain\n1|tv 32\"\n");
  CHECK(warning("troupe check --format csv --data quote.psv") ==
        Has{"quote.psv:2: a quote that opens"});
  write("renamed.jsonl", R"({"label":1,"x":"a","price":"c"})");
  CHECK(log_of("troupe train --model lr --train grown.csv --output m; troupe predict m --data "
               "renamed.jsonl") == Has{"lack the key \"p\", and have the new key \"price\""});
}

TEST_CASE_FIXTURE(Workspace, "the label's name shows the format and the delimiter") {
  write("numpy.txt", "# y a\n1.0e+00 2.5e+00\n0.0e+00 3.5e+00\n");
  write("prices.csv", "y;Preis, netto, EUR\n1;2,5\n0;3,5\n");
  for (const std::string name : {"numpy.txt", "prices.csv"})
    CHECK(json("troupe check --label y --data " + name)["slots"][0]["highest"] == 3.5);
}

}  // namespace troupe::test
