// These tests build Arrow's arrays by hand, as its specification lays them out.

#include "runtime/data/columnar/arrow_rows.hpp"

#include <cmath>
#include <deque>

#include "runtime/data/columnar/table_file.hpp"
#include "runtime/data/formats/partition_columns.hpp"
#include "tests/fixtures/rows.hpp"

namespace troupe::test {
namespace {

struct HandMadeArrow {
  struct Field {
    ArrowSchema type{};
    ArrowArray array{};
    std::vector<const void*> buffers;
    std::vector<ArrowSchema*> child_types;
    std::vector<ArrowArray*> child_arrays;
  };

  template <class T>
  const void* bytes(std::initializer_list<T> values) {
    return memory
        .emplace_back(reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T))
        .data();
  }
  const void* valid(uint8_t bits) { return bytes({bits}); }

  Field* field(const char* format, std::vector<const void*> buffers,
               const std::vector<Field*>& children = {}, int64_t offset = 0,
               const char* name = "x") {
    Field& made = fields.emplace_back();
    made.buffers = std::move(buffers);
    for (Field* child : children) {
      made.child_types.push_back(&child->type);
      made.child_arrays.push_back(&child->array);
    }
    made.type = {format,  name,    nullptr, 0, std::ssize(children), made.child_types.data(),
                 nullptr, nullptr, nullptr};
    made.array = {0,
                  -1,
                  offset,
                  std::ssize(made.buffers),
                  std::ssize(children),
                  made.buffers.data(),
                  made.child_arrays.data(),
                  nullptr,
                  nullptr,
                  nullptr};
    return &made;
  }

  /// Returns the first `count` rows of a table of one column, each followed by a semicolon.
  std::string cells(Field* column, int64_t count, int64_t offset = 0) {
    Field* table = field("+s", {nullptr}, {column}, offset);
    table->array.length = count;
    ArrowRows rows(columns_of(table->type));
    rows.use(table->array);
    std::string text;
    while (const CellRowWriter* row = rows.next()) text += cell_row_as_csv(row->row()) + ";";
    return text;
  }

  std::deque<std::string> memory;
  std::deque<Field> fields;
};

}  // namespace

TEST_CASE_FIXTURE(HandMadeArrow, "Arrow's numbers become the text that a CSV file would have") {
  CHECK(cells(field("c", {nullptr, bytes<int8_t>({-128, 7})}), 2) == "-128;7;");
  CHECK(cells(field("L", {nullptr, bytes<uint64_t>({UINT64_MAX})}), 1) == "18446744073709551615;");
  CHECK(cells(field("g", {nullptr, bytes<double>({3, NAN, 0.1, 0x1p60, -0.0})}), 5) ==
        "3;;0.1;1152921504606846976;0;");
  CHECK(cells(field("f", {nullptr, bytes<float>({0.1F, -INFINITY})}), 2) == "0.1;-inf;");
  CHECK(cells(field("e", {nullptr, bytes<uint16_t>({0x3e00, 0xc000, 0x7e00})}), 3) == "1.5;-2;;");
  CHECK(cells(field("d:9,2", {nullptr, bytes<int64_t>({-5, -1, 12345, 0})}), 2) == "-0.05;123.45;");
  CHECK(cells(field("b", {nullptr, valid(0b100)}, {}, 1), 2) == "false;true;");
}

TEST_CASE_FIXTURE(HandMadeArrow, "Arrow's times become dates in UTC") {
  CHECK(cells(field("tdD", {nullptr, bytes<int32_t>({19791, -1})}), 2) == "2024-03-09;1969-12-31;");
  CHECK(cells(field("tsm:Europe/Oslo", {nullptr, bytes<int64_t>({1709993100250, -1})}), 2) ==
        "2024-03-09 14:05:00.25;1969-12-31 23:59:59.999;");
  CHECK(cells(field("tts", {nullptr, bytes<int32_t>({50700})}), 1) == "14:05:00;");
  CHECK(cells(field("tDm", {nullptr, bytes<int64_t>({1500})}), 1) == "1.5;");
  CHECK(cells(field("tin", {nullptr, bytes<int32_t>({1, 2, 500'000'000, 0})}), 1) == "2764800.5;");
}

TEST_CASE_FIXTURE(
    HandMadeArrow,
    "the offsets of an array and of the structs around it add up, in validity bits too") {
  Field* numbers = field("i", {valid(0b11101111), bytes<int32_t>({0, 1, 2, 3, 4, 5, 6, 7})}, {}, 1);
  CHECK(cells(numbers, 4, 1) == "2;3;;5;");
  CHECK(cells(field("+s", {valid(0b011111)}, {numbers}, 1), 4, 1) == "3;;5;;");
}

TEST_CASE_FIXTURE(HandMadeArrow, "every layout of Arrow's text, lists and dictionaries is read") {
  const char* text = " ab a text of some length";
  Field* words = field("u", {nullptr, bytes<int32_t>({0, 3, 3, 5}), text});
  CHECK(cells(words, 3) == "ab;;a;");
  CHECK(cells(field("U", {nullptr, bytes<int64_t>({0, 3, 5}), text}, {}, 1), 1) == "a;");
  CHECK(
      cells(field("vu", {nullptr, bytes<uint32_t>({2, 0x6261, 0, 0, 21, 0, 1, 4}), nullptr, text}),
            2) == "ab;a text of some length;");
  CHECK(cells(field("w:2", {nullptr, "\1\2ab"}), 2) == "\\x0102;ab;");
  Field* codes = field("C", {valid(0b011), bytes<uint8_t>({2, 0, 9})});
  codes->type.dictionary = &words->type;
  codes->array.dictionary = &words->array;
  CHECK(cells(codes, 3) == "a;ab;;");
  CHECK(cells(field("+l", {valid(0b011), bytes<int32_t>({0, 2, 2, 2})}, {codes}), 3) ==
        "\"[a, ab]\";[];;");
  CHECK(cells(field("+L", {nullptr, bytes<int64_t>({0, 1, 2})}, {codes}, 1), 1) == "[ab];");
  CHECK(cells(field("+w:1", {nullptr}, {codes}, 1), 1) == "[ab];");
  CHECK(cells(field("+vl", {nullptr, bytes<int32_t>({1}), bytes<int32_t>({1})}, {codes}), 1) ==
        "[ab];");
}

TEST_CASE_FIXTURE(HandMadeArrow,
                  "a struct's fields are columns, and a type that cannot be read is named") {
  Field* number = field("i", {}, {}, 0, "age");
  Field* user = field("+s", {}, {number}, 0, "user");
  const auto columns =
      columns_of(field("+s", {},
                       {user, field("+l", {}, {user}, 0, "friends"), field("+m", {}, {user}),
                        field("l", {}, {}, 0, "__index_level_0__")})
                     ->type);
  REQUIRE(columns.size() == 3);
  CHECK(columns[0].name == "user.age");
  CHECK(columns[1].type == "list of struct");
  CHECK(columns[2].type == "map");
}

TEST_CASE_FIXTURE(Rows, "a table file gives the records of the same table as CSV") {
  const std::string long_text(300, 'x');
  const std::string csv = "label,city,price\n1," + long_text + ",2.5\n0,3,\n";
  disk.files["part"] = csv;
  input = job(R"(model: "lr" train: "part" input { format: "csv" })").input();
  TableFileWriter file(disk, "frame", std::vector<std::string>{"price", "city", "label"});
  CellRowWriter row;
  row.add_double(2.5);
  row.add_text(long_text);
  row.add_bool(true);
  file.add(row.row());
  row.clear();
  row.add_missing();
  row.add_double(3);
  row.add_integer(0);
  file.add(row.row());
  file.finish();
  CHECK(parsed(std::string(disk.files["frame"])) == parsed(csv));
  row.add_missing();
  file.add(row.row());
  file.finish();
  CHECK(error(std::string(disk.files["frame"])) == Has{"part, row 3: the row has 4 cells"});
}

TEST_CASE("the folders NAME=VALUE directly around a file are its partition columns") {
  CHECK(partition_columns_of(
            "lr=1/logs/day=3/city=S%C3%A3o%2F%/gap=__HIVE_DEFAULT_PARTITION__/a=b.parquet") ==
        std::vector<PartitionColumn>{{"day", "3"}, {"city", "São/%"}, {"gap", ""}});
}

}  // namespace troupe::test
