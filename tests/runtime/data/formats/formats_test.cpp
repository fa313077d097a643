#include <cmath>
#include <set>

#include "tests/fixtures/rows.hpp"
#include "tests/fixtures/samples.hpp"

namespace troupe::test {
namespace {

struct Words : Rows {
  Words() { use_feed(kWordsFeed); }
};

const std::string kMixedFeed = R"(multi_slot_desc {
  slots { name: "click" type: "uint64" }
  slots { name: "skipped" type: "float" }
  slots { name: "dense" type: "float" is_used: true shape: -1 shape: 2 }
  slots { name: "user" type: "uint64" is_used: true } })";

std::string criteo_row(const std::string& start, const std::string& last = "") {
  return start + std::string(39 - static_cast<size_t>(std::ranges::count(start, '\t')), '\t') +
         last;
}

}  // namespace

TEST_CASE_FIXTURE(Words, "multislot rows give their ids and labels") {
  CHECK(parsed("2 7 9 1 0\n1 5 1 1\n") == "records: 2 ids: [7, 9, 5] ends: [2, 3] labels: [0, 1]");
  CHECK(parsed("0 1 1\n") == "records: 1 ends: [0] labels: [1]");
  CHECK(batch("1 18446744073709551615 1 1\n").ids(0) == UINT64_MAX);
}

TEST_CASE_FIXTURE(Words, "0 is an id unless it is the padding id") {
  CHECK(parsed("2 0 9 1 1\n") == Has{"ids: [0, 9]"});
  input.set_padding_id(0);
  CHECK(parsed("2 0 9 1 1\n") == Has{"ids: [9] ends: [1]"});
}

TEST_CASE_FIXTURE(Words, "counts that do not add up name the file and line and slot") {
  CHECK(error("1 5 1 1\n3 7 9 1 0\n") == Has{R"(part:2: slot "label")"});
  CHECK(error("3 7 9 1 0\n") == Has{R"(is the count of slot "words" right?)"});
  CHECK(error("12 7 9\n") ==
        Has{R"(part:1: slot "words" announces 12 values, but the line ends after 2)"});
  CHECK(error("2 7 9\n") == Has{R"(part:1: the line ends before slot "label")"});
  CHECK(error("2 7 9 1 0 4\n") ==
        Has{R"(part:1: values are left over after the last slot, "label")"});
  CHECK(error("18446744073709551615 7 1 0\n") == Has{"announces 18446744073709551615 values"});
}

TEST_CASE_FIXTURE(Words, "an id that is no uint64 is named") {
  for (const char* id : {"18446744073709551616", "-1", "7.5", "x", "1e3"}) {
    CHECK(error(fmt::format("\n1 {} 1 0\n", id)) ==
          Has{fmt::format(R"(part:2: slot "words": the id "{}")", id)});
  }
}

TEST_CASE_FIXTURE(Words, "a label that is neither yes nor no is refused") {
  CHECK(parsed("0 1 1.0\n0 1 -1\n0 1 +1\n") == Has{"labels: [1, 0, 1]"});
  CHECK(error("0 1 2\n") == Has{R"(part:1: the label is "2")"});
}

TEST_CASE_FIXTURE(Rows, "float slots have one width and unused slots are passed over") {
  use_feed(kMixedFeed);
  CHECK(parsed("1 1 3 9 9 9 2 0.5 -2 1 4\n1 0\t0  0 0\n") ==
        "records: 2 ids: [4] ends: [1, 1] floats: [0.5, -2, 0, 0] labels: [1, 0]");
  CHECK(error("1 1 0 3 1 2 3 1 4\n") == Has{R"(slot "dense" has 3 floats)"});
  input.add_use_slots("user");
  CHECK(parsed("1 1 0 3 1 2 3 1 4\n") == "records: 1 ids: [4] ends: [1] labels: [1]");
}

TEST_CASE_FIXTURE(Rows, "nan and inf are refused in every format with numbers") {
  for (const std::string value : {"nan", "inf", "-inf", "NaN", "1e39", "1,5"}) {
    use_feed(kMixedFeed);
    CHECK(error("1 1 0 2 1 " + value + " 0\n") == Has{R"(part:1: slot "dense": ")" + value});
    use(R"(format: "libsvm")");
    CHECK(error("1 3:" + value) == Has{"part:1: feature 3: \"" + value});
    use(R"(format: "criteo")");
    CHECK(error(criteo_row("1\t4\t" + value)) == Has{"part:1: column I2: \"" + value});
  }
}

TEST_CASE_FIXTURE(Rows, "libsvm rows may have comments and query ids") {
  use(R"(format: "libsvm")");
  CHECK(parsed("# made by hand\n+1 qid:4 3:0.5 0:2 # first\n-1\n") ==
        "records: 2 ids: [3, 0] ends: [2, 2] weights: [0.5, 2] labels: [1, 0]");
  CHECK(error("3:1 4:1\n") == Has{"part:1: the row has no label"});
  CHECK(parsed("1\t00000000000000000000007:-2 8:1e1  9:1\n") ==
        "records: 1 ids: [7, 8, 9] ends: [3] weights: [-2, 10, 1] labels: [1]");
  CHECK(error("1 3: 4:1\n") == Has{R"(feature 3: "")"});
  CHECK(error("1 3:1 4\n") == Has{R"("4" is not index:value)"});
  CHECK(error("1 -3:1\n") == Has{R"(the index "-3")"});
}

TEST_CASE_FIXTURE(Rows, "criteo counts are scaled and each column has its own ids") {
  use(R"(format: "criteo")");
  const pb::Batch row = batch(criteo_row("1\t3\t-1\t\t5000\t3.0\t\t\t\t\t\t\t\t\tab\tab", "ab"));
  CHECK(row.floats(0) == doctest::Approx(std::log(4)));
  CHECK(row.floats(1) == doctest::Approx(-std::log(2)));
  CHECK(row.floats(2) == 0);
  CHECK(row.floats(3) == doctest::Approx(std::log(5001)));
  CHECK(row.floats(4) == row.floats(0));
  CHECK(std::set(row.ids().begin(), row.ids().end()).size() == 3);
  CHECK(row.ends(2) == 2);
  CHECK(error("1\t2\t3\n") == Has{"but this one has 3"});
  CHECK(error(criteo_row("1", "x\ty")) == Has{"but this one has 41"});
}

TEST_CASE_FIXTURE(Rows, "a criteo category of any length is hashed without the spaces around it") {
  use(R"(format: "criteo")");
  for (const std::string word : {"", "a", "abcdef", "abcdefg", "abcdefgh", "abcdefghi"}) {
    for (const std::string& cell : {word, " " + word, word + " ", " " + word + " "}) {
      const pb::Batch row = batch(criteo_row("1", cell));
      REQUIRE(row.ids_size() == (word.empty() ? 0 : 1));
      if (!word.empty()) CHECK(row.ids(0) == stable_hash(word, 26));
    }
  }
  CHECK(batch(criteo_row("1", std::string(8, ' '))).ids().empty());
}

TEST_CASE_FIXTURE(Rows, "criteo counts of every length are read whole") {
  use(R"(format: "criteo")");
  for (std::string count = "9"; count.size() < 12; count += std::to_string(count.size() % 10)) {
    CHECK(batch(criteo_row("1\t" + count)).floats(0) ==
          doctest::Approx(std::log1p(std::stod(count))));
    CHECK(error(criteo_row("1\t" + count + ":")) == Has{"column I1"});
  }
}

TEST_CASE_FIXTURE(Rows, "a fasttext label may stand anywhere and there must be one") {
  use(R"(format: "fasttext" classes: ["__label__a", "__label__b"])");
  CHECK(parsed("__label__b one two\n") == parsed("one __label__b\ttwo\n"));
  CHECK(parsed("x__label__a __label__b\n") == Has{"ends: [1] labels: [1]"});
  CHECK(error("one two\n") == Has{"part:1: the line has no label"});
  CHECK(error("__label__c one\n") == Has{R"("__label__c" is not one of the model's classes)"});
}

TEST_CASE_FIXTURE(Rows, "a file of another format is named as such") {
  use(R"(format: "libsvm")");
  CHECK(error(fasttext_rows(3)) == Has{"looks like fasttext"});
  CHECK(error(criteo_rows(3)) == Has{"looks like criteo"});
}

TEST_CASE_FIXTURE(Rows, "UTF-16 and lines that end with a carriage return are read as text") {
  use(R"(format: "libsvm")");
  CHECK(parsed(std::string("\xff\xfe\x31\0\n\0", 6)) == parsed("1\n"));
  CHECK(parsed("1 1:1\r0 2:1\r") == parsed("1 1:1\n0 2:1\n"));
}

}  // namespace troupe::test
