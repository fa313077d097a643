// These tests cover the formats that name their own columns, slots or namespaces.

#include <cmath>
#include <set>

#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/packed_record.hpp"
#include "runtime/job/stages/job_scan.hpp"
#include "tests/fixtures/rows.hpp"

namespace troupe::test {
namespace {

struct NamedRows : Rows {
  /// Sets `input` to what a job with these input settings infers from a training file of `text`.
  void learn(const std::string& settings, const std::string& text) {
    disk.files["part"] = text;
    input = job(fmt::format(R"(model: "lr" train: "part" input {{ {} }})", settings)).input();
  }
  pb::Input scanned() {
    pb::Job whole = job(R"(model: "lr" input { format: "libsvm" })");
    *whole.mutable_input() = input;
    whole.add_train("part");
    return scanned_input(host, whole, whole_files(disk, whole.train()));
  }
  std::string kinds() const {
    std::string text;
    for (const pb::Column& column : input.columns()) {
      text += fmt::format("{}={} ", column.name(), pb::Column::Kind_Name(column.kind())[0]);
    }
    return text;
  }
};

const std::string kCsvInput = R"(format: "csv")";
const std::string kCleanCsv = "label,city,price,item_id\n1,New York,3,7\n0,,2.5,8\n";

}  // namespace

TEST_CASE_FIXTURE(NamedRows, "a CSV's kinds of column are guessed and can be set") {
  const std::string text =
      ",id,Click,zip,price,userId,long,city\n0,1,1,01234,3,5,1234567890,Oslo\n"
      "1,2,0,20095,NA,5,1234567891,\n";
  learn(kCsvInput, text);
  CHECK(input.label() == "Click");
  CHECK(kinds() == "id=I zip=C price=N userId=C long=T city=C ");
  learn(kCsvInput + R"(categorical: "pr*" numeric: "long" ignore: "city")", text);
  CHECK(kinds() == "id=I zip=C price=C userId=C long=N city=I ");
  CHECK(error_of([&] { learn(kCsvInput + R"(ignore: "cty")", text); }) == Has{"no column \"cty\""});
  CHECK(error_of([&] { learn(kCsvInput, "1,a,2\n0,b,3\n"); }) == Has{"pass --no-header"});
}

TEST_CASE_FIXTURE(NamedRows, "a CSV means the same however it was saved") {
  learn(kCsvInput, kCleanCsv);
  const pb::Batch clean = batch(kCleanCsv);
  CHECK(parsed(kCleanCsv) == Has{"ends: [1, 2, 2, 3]"});
  CHECK(clean.ids(0) == stable_hash("New York", stable_hash("city")));
  CHECK(clean.floats(1) == -1);
  for (const std::string text : {
           "label;city;price;item_id\r\n1;New York;3,0;7,0\r\n0;;2,5;8\r\n;;;\r\n",
           "label\tcity\tprice\titem_id\n1\tNew York\t3\t7\n-1\t\\N\t2.5\t8\n",
           "\"label\",\"city\",\"price\",\"item_id\"\n\"1\",\"New York\",\"3\",7\n0,\"\",2.5,8",
           "label, city, price, item_id,\n1.0, New York ,3.0,7.0,\n0.0,NA,2.5,8.0,\n",
           "item_id,x,price,city,label\n7,\"a,\"\"b\"\"\n\nc\",3,New York,True\n8,,2.5,,no\n",
           "label,city,price,item_id\n1,New York,3,7\nlabel,city,price,item_id\n0,,2.5,8\n",
           "sep=;\nlabel;city;price;item_id\n1;New York;3;7\n0;;2,5;8\n",
       }) {
    CHECK(parsed(text) == parsed(kCleanCsv));
  }
}

TEST_CASE_FIXTURE(NamedRows, "what is wrong with a CSV is named with its line") {
  learn(kCsvInput, kCleanCsv);
  CHECK(error(kCleanCsv + "1,\"a\nb\",1,2\n1,a,b,1,2\n") ==
        Has{"part:6: the row has 5 cells, and the header has 4"});
  CHECK(error(kCleanCsv + "1,a,inf,2\n") == Has{R"(part:4: column "price": "inf")"});
  CHECK(error(kCleanCsv + "1,a,\"1,234\",2\n") == Has{R"(part:4: column "price": "1,234")"});
  CHECK(error(kCleanCsv + "1,\"a,1,2\n0,b,1,2\n") == Has{"part:4: a quote opens a cell here"});
  CHECK(error(kCleanCsv + ",a,1,2\n") == Has{"part:4: the row has no label"});
  CHECK(error("label,city,item_id\n1,a,2\n") == Has{R"(part: it has no column "price")"});
  CHECK(error("label,city,city,price,item_id\n") == Has{R"(two columns named "city")"});
}

TEST_CASE_FIXTURE(NamedRows, "a CSV may have lists and weights") {
  const std::string text = "label,tags,w\n1,a|b,2\n0,b,1\n";
  learn(kCsvInput + R"(list_separator: "|" weight: "w")", text);
  CHECK(parsed(text) == Has{"ends: [2, 3] labels: [1, 0] importances: [2, 1]"});
  CHECK(batch(text).ids(1) == batch(text).ids(2));
}

TEST_CASE_FIXTURE(NamedRows, "vw rows have namespaces and values and importances and tags") {
  use(R"(format: "vw" keep: "tag")");
  const std::string text = "1 2.5 'one |a:2 x:1.5 y |b x z:0\n-1 two|a x | x\n0 |\n";
  CHECK(parsed(text) == Has{R"(ends: [3, 5, 5] weights: [3, 2, 1, 1, 1] labels: [1, 0, 0] )"
                            R"(importances: [2.5, 1, 1] kept: "one\t" kept: "two\t" kept: "\t")"});
  const pb::Batch made = batch(text);
  CHECK(made.ids(0) == made.ids(3));
  CHECK(std::set(made.ids().begin(), made.ids().end()).size() == 4);
  CHECK(error("1|a x") == Has{"put a space after a label"});
  CHECK(error("1 |a x:nan") == Has{R"(part:1: the value of "x:nan")"});
  CHECK(error("1 3:1") == Has{"looks like libsvm"});
}

TEST_CASE_FIXTURE(NamedRows, "libffm's fields and PaddleRec's slots come in any order") {
  learn(R"(format: "libffm")", "1 2:7:0.5 0:9:1\n");
  CHECK(parsed("1 2:7:0.5 0:9:1 2:8:1\n0\n") ==
        "records: 2 ids: [9, 7, 8] ends: [1, 3, 3, 3] weights: [1, 0.5, 1] labels: [1, 0]");
  CHECK(error("1 5:7:1\n") == Has{"part:1: field 5 was not in the first training rows"});

  const std::string slots = "10:5 click:1 d:0.5 2:6 d:1 10:7\nclick:0\n";
  learn(R"(format: "slots")", slots);
  input = scanned();
  CHECK(parsed(slots) ==
        "records: 2 ids: [6, 5, 7] ends: [1, 3, 3, 3] floats: [0.5, 1, 0, 0] labels: [1, 0]");
  CHECK(error("click:1 3:4\n") == Has{R"(part:1: slot "3" is not in the feed)"});
}

TEST_CASE_FIXTURE(NamedRows, "a record that is packed is unpacked as it was") {
  learn(kCsvInput, kCleanCsv);
  const RecordPacker packer(input);
  RecordUnpacker unpacker(input, packer.description());
  Random random{2};
  const auto any = [&] { return static_cast<float>(random.below(1000)) / 7; };
  for (int i = 0; i < 500; ++i) {
    Record record;
    record.floats = {any()};
    record.label = i % 2 == 0 ? "1" : "";
    record.importance = i % 3 == 0 ? any() : 1;
    for (int slot = 0; slot < 2; ++slot, record.end_slot()) {
      for (uint32_t left = random.below(4); left > 0; --left) {
        record.ids.push_back(mix(random.below(100)));
        if (i % 5 == 0) record.weights.push_back(any());
      }
    }
    std::string bytes;
    packer.pack(record, 9, i % 7 == 0, bytes);
    Record back;
    unpacker.unpack(bytes, back);
    const auto parts = [](const Record& one) {
      return std::tie(one.ids, one.ends, one.weights, one.floats, one.label, one.importance);
    };
    REQUIRE((parts(back) == parts(record)));
  }
}

}  // namespace troupe::test
