// These tests cover the ways in which a table can be written as text.

#include <fmt/format.h>

#include "tests/fixtures/rows.hpp"

namespace troupe::test {
namespace {

struct TableText : Rows {
  /// Sets `input` to what a job with these settings infers from `text`, and parses it.
  std::string learned(const std::string& text, const std::string& settings = "") {
    disk.files["part"] = text;
    input = job(fmt::format(R"(model: "lr" train: "part" input {{ format: "csv" {} }})", settings))
                .input();
    return parsed(text);
  }
  std::string refusal(const std::string& text, const std::string& settings = "") {
    return error_of([&] { learned(text, settings); });
  }
  /// Returns the cells of the column `note`, as `predict --keep` prints them.
  std::string notes(const std::string& text, const std::string& settings = "") {
    learned("label,note\n1,a\n0,b\n", R"(keep: "note" )" + settings);
    const pb::Batch rows = batch(text);
    return fmt::format("{}", fmt::join(rows.kept(), ""));
  }
};

const std::string kTidyTable = "label,city,price\n1,Lyon,2.5\n0,Oslo,3.5\n";

}  // namespace

TEST_CASE_FIXTURE(TableText, "a table gives the same records in every way that programs save it") {
  const std::string tidy = learned(kTidyTable);
  const pb::Input model = input;
  for (const std::string text : {
           "Sales of 2024\n\nlabel,city,price\n1,Lyon,2.5\n0,Oslo,3.5\n",
           "Sales, all,\nExported,2024-05,\n,,\nlabel,city,price\n1,Lyon,2.5\n0,Oslo,3.5\n",
           "# made by a script, with a, b, c\nlabel;city;price\n1;Lyon;2,5\n0;Oslo;3,5\n",
           "label,city,price,,\n1,Lyon,2.5,,\n0,Oslo,3.5,see,above\n",
           "\"label\",\"city\",\"price\"\n\"1\",1,\"Lyon\",2.5\n\"2\",0,\"Oslo\",3.5\n",
           "\"label\" \"city\" \"price\"\n\"1\" 1 \"Lyon\" 2.5\n\"2\" 0 \"Oslo\" 3.5\n",
           "label  city   price\n    1  Lyon     2.5\n    0  Oslo     3.5\n",
           "label::city::price\n1::Lyon::2.5\n0::Oslo::3.5\n",
           "# label,city,price\n1,Lyon,2.5\n0,Oslo,3.5\n",
           R"({"label":1,"city":"Lyon","price":2.5}

              { "price": 35e-1, "city": "\u004fslo", "label": false })",
       }) {
    CAPTURE(text);
    CHECK(learned(text) == tidy);
    input = model;
    CHECK(parsed(text) == tidy);
  }
  CHECK(parsed("LABEL,City,\"the\nrest\",Price\n1,Lyon,a,2.5\n0,Oslo,b,3.5\n") == tidy);
  CHECK(parsed(R"({"Label":1,"CITY":"Lyon","price":"2.5","x":[[{}]]})"
               "\n"
               R"({"label":0,"city":"Oslo","price":3.5})") == tidy);
}

TEST_CASE_FIXTURE(TableText, "NumPy's mark before a header is no part of the first name") {
  const std::string tidy = learned("price,label\n2.5,1\n3.5,0\n");
  CHECK(learned("# price,label\n2.5e+00,1.0e+00\n3.5e+00,0.0e+00\n") == tidy);
  CHECK(input.columns(0).name() == "price");
  CHECK(learned("# price label\n2.5e+00 1.0e+00\n3.5e+00 0.0e+00\n") == tidy);
  learned("# of rooms,city,label\n2,Lyon,1\n3,Oslo,0\n");
  CHECK(input.columns(0).name() == "# of rooms");
}

TEST_CASE_FIXTURE(TableText,
                  "rows are never taken for a title, and keep their line numbers below one") {
  CHECK(refusal("y,word\n1,a\n0,label\n1,b\n") == Has{"it has no column \"label\""});
  learned(kTidyTable);
  CHECK(error("1,Lima,4.5\n" + kTidyTable) == Has{"it has no column \"city\""});
  CHECK(error("A title\n\n" + kTidyTable + "1,Lima,x\n") == Has{"part:6: column \"price\""});
}

TEST_CASE_FIXTURE(TableText,
                  "a table with no header has numbered columns, or those that are given") {
  const std::string rows = "1,Lyon,2.5\n0,Oslo,3.5\n";
  const std::string numbered = learned("1,2,3\n" + rows, R"(label: "1")");
  CHECK(learned(rows, R"(no_header: true label: "1")") == numbered);
  const std::string tidy = learned(kTidyTable);
  CHECK(learned(rows, R"(column_names: ["label", "city", "price"])") == tidy);
  CHECK(parsed("price,label,city\n2.5,1,Lyon\n3.5,0,Oslo\n") == tidy);
  CHECK(error("1,Lyon,2.5,7\n") == Has{"its first row has 4 cells, and there should be 3"});
  for (const std::string text :
       {"|a title\n1,Lyon,2.5\n0,Oslo,3.5\n", "1\1Lyon\0012.5\n0\1Oslo\0013.5\n",
        "1  Lyon\t 2.5\n0  Oslo\t 3.5\n"})
    CHECK(parsed(text) == tidy);
  const pb::Input named = input;
  learned("ham\tGo, until, then\nspam\t{\"a\", b, c}\n", R"(no_header: true label: "1")");
  CHECK(input.column_names_size() == 2);
  input = named;
  labels = Labels::kIgnored;
  CHECK(parsed("Lyon,2.5\nOslo,3.5\n") == parsed(rows));
}

TEST_CASE_FIXTURE(TableText,
                  "a name that differs only in case does not stand in for a column that is read") {
  learned("label,a,A\n1,x,y\n0,y,x\n");
  CHECK(error("label,a\n1,x\n") == Has{"it has no column \"A\""});
}

TEST_CASE_FIXTURE(TableText, "a stray quote in a tab-separated file is part of its cell") {
  CHECK(notes("label\tnote\n1\t\"Best of\n0\tplain\n1\tthe rest\"\n0\t\"Hi\" she said\n1\t\"end") ==
        "\"Best of\tplain\tthe rest\"\t\"Hi\" she said\t\"end\t");
  CHECK(notes("note\tx\tlabel\n\"a\tb\"\t1\n\"c\td\t0\n\n") == "\"a\t\"c\t");
  CHECK(notes("label\tnote\n1\t\"two\n\nlines\"\n0\t\"a\tb \"\"c\"\"\"\n") ==
        "two\\n\\nlines\ta\\tb \"c\"\t");
  CHECK(notes("label\tnote\n1\t\"a\n0\tb\"\n", R"(quotes: "double")") == "a\\n0\\tb\t");
  CHECK(notes("label,note\n1,\"a\n0,b\"\n", R"(quotes: "none")") == "\"a\tb\"\t");
}

TEST_CASE_FIXTURE(TableText,
                  "every line of a tab-separated file is a row, wherever its quotes are") {
  Random random{7};
  std::string text = "note\tlabel\tmore\n";
  const auto cell = [&] {
    std::string some = "x";
    for (int i = 0; i < 3; ++i)
      some.insert(random.below(static_cast<uint32_t>(some.size()) + 1), 1,
                  R"(""a\)"[random.below(4)]);
    return some;
  };
  for (int row = 0; row < 250; ++row) text += fmt::format("{}\t{}\t{}\n", cell(), row % 2, cell());
  learned(text);
  CHECK(batch(text).records() == 250);
}

TEST_CASE_FIXTURE(TableText, "a quote may be written after a backslash, as Spark does") {
  CHECK(notes(R"(label,note
1,"say \"hi\", then go"
0,"ends \""
1,"a \"b\"
c"
0,"C:\"
1,"x\""y"
)") == "say \"hi\", then go\tends \"\ta \"b\"\\nc\tC:\\\tx\\\"y\t");
}

TEST_CASE_FIXTURE(TableText, "the options for words apply to a table's categories and text") {
  CHECK(learned("label,city\n1,LYON Été\n", R"(lowercase: true list_separator: " ")") ==
        learned("label,city\n1,lyon|été\n", R"(list_separator: "|")"));
  const std::string text = "label,note\n1,Good film!\n";
  learned(text, R"(text: "note" ngrams: 2)");
  const pb::Batch words = batch(text);
  REQUIRE(words.ids_size() == 5);
  CHECK(words.ids(3) == mix(stable_hash("good")) + stable_hash("film"));
}

TEST_CASE_FIXTURE(TableText, "JSON lines have objects and lists and gaps") {
  const std::string as_csv = learned(
      "label,user.id,user.age,tags,ok\n1,18446744073709551615,3.5,a|b,True\n0,7,,,FALSE\n1,,4.5,b,"
      "\n",
      R"(list_separator: "|")");
  CHECK(
      learned(
          R"({"label":1,"user":{"id":18446744073709551615,"age":3.5},"tags":["a",null,"b"],"ok":true}
                   {"label":0,"user":{"id":7.0,"age":NaN},"tags":[],"ok":false}
                   {"label":1,"user":{"age":4.5},"tags":["b"],"ok":null})") == as_csv);
  learned(R"({"label":1,"user":{"id":1,"age":3},"x":"a"})", R"(ignore: "user")");
  CHECK(schema_of(input).id_slots == std::vector<std::string>{"x"});
}

TEST_CASE_FIXTURE(TableText, "what is wrong with JSON lines is named") {
  const std::string row = "{\"label\":1,\"x\":\"a\"}\n";
  CHECK(refusal(row + "{\"label\":1,\"x\":") == Has{"part:2: the line is not one JSON object"});
  CHECK(refusal(row + "{\"label\":1} {\"label\":0}") == Has{"part:2: the line goes on after"});
  CHECK(refusal(row + "{\"label\":1,\"x\":oops}") ==
        Has{R"(part:2: column "x": "oops" is not a JSON value)"});
  CHECK(refusal(row + "{\"label\":[0,1]}") == Has{R"(part:2: the label "[0, 1]" is a list)"});
  CHECK(refusal("// a comment\n" + row) == Has{"part:1: the line is not one JSON object"});
  CHECK(refusal("[\n" + row + "]\n") == Has{"one JSON document"});
  const std::string nested = R"({"label":1,"x":"a","items":[{"id":1}]})";
  CHECK(refusal(nested) == Has{R"(column "items" has the type array of arrays or objects)"});
  CHECK(learned(nested, R"(ignore: "items")") == learned(row));
  CHECK(error("{\"label\":1,\"y\":\"a\"}\n") == Has{"it has no column \"x\""});
  std::string deep = "1";
  for (int level = 0; level < 40; ++level) deep = "{\"a\":" + deep + "}";
  CHECK(error(row + deep) == Has{"nest more than 32 deep"});
}

TEST_CASE_FIXTURE(TableText, "JSON lines are cut into tasks, each row of which is read once") {
  std::string text;
  for (int row = 0; row < 200; ++row)
    text += fmt::format("{{\"label\":{},\"x\":\"v{}\"}}\n", row % 2, row);
  learned(text, R"(categorical: "x")");
  const pb::Batch whole = batch(text);
  Paths paths;
  paths.Add("part");
  const Tasks tasks = split_into_tasks(host, input, paths, {.bytes = 700});
  CHECK(tasks.size() > 5);
  std::vector<uint64_t> ids;
  for_each_batch(host, input, tasks, labels, BadRows::kFail, [&](const pb::Batch& some) {
    ids.insert(ids.end(), some.ids().begin(), some.ids().end());
  });
  CHECK(ids.size() == 200);
  CHECK(std::ranges::equal(ids, whole.ids()));
}

}  // namespace troupe::test
