#include "runtime/base/hash.hpp"
#include "runtime/job/text_format.hpp"
#include "runtime/serving/request_batcher.hpp"
#include "runtime/serving/v1_request.hpp"
#include "runtime/serving/v2_request.hpp"
#include "tests/fixtures/checks.hpp"

namespace troupe::test {
namespace {

/// Reads requests into batches, for a model that the `settings` of its input describe.
struct RequestBench {
  explicit RequestBench(const char* settings = R"(
      format: "csv" cross: "city:tags" columns { name: "city" } columns { name: "tags" }
      columns { name: "user.age" kind: NUMERIC } columns { name: "past" })")
      : batcher([&] {
          pb::Input input;
          parse_text(settings, "settings", input);
          return input_for_requests(input);
        }()) {}

  std::string batches() {
    std::string text;
    batcher.for_each_batch([&](const pb::Batch& batch) { text += batch.ShortDebugString(); });
    return text;
  }
  std::string v1(const std::string& body) {
    read_v1_request(body, batcher.rows());
    return batches();
  }
  std::string instances(const std::string& rows) { return v1(R"({"instances":[)" + rows + "]}"); }
  std::string v2(const std::string& inputs, const std::string& binary = "") {
    const std::string json = R"({"inputs":[)" + inputs + "]}";
    const std::string body = json + binary;
    read_v2_request(body, json.size(), batcher.rows());
    return batches();
  }
  std::string v1_error(const std::string& body) {
    return error_of([&] { v1(body); });
  }
  std::string row_error(const std::string& rows) {
    return error_of([&] { instances(rows); });
  }
  std::string v2_error(const std::string& inputs, const std::string& binary = "") {
    return error_of([&] { v2(inputs, binary); });
  }

  RequestBatcher batcher;
};

std::string many_times(const std::string& item, size_t count) {
  std::string text = item;
  for (size_t i = 1; i < count; ++i) text.append(",").append(item);
  return text;
}

std::string json_tensor(const char* name, const char* shape, const std::string& data) {
  return fmt::format(R"({{"data":{},"name":"{}","shape":{},"datatype":"BYTES"}})", data, name,
                     shape);
}

std::string binary_tensor(const char* name, const char* shape, const char* type, size_t bytes) {
  return fmt::format(
      R"({{"name":"{}","shape":{},"datatype":"{}","parameters":{{"binary_data_size":{}}}}})", name,
      shape, type, bytes);
}

template <class Number>
std::string tensor_bytes(std::initializer_list<Number> numbers) {
  std::string bytes;
  for (const Number number : numbers) append_number(bytes, number);
  return bytes;
}

TEST_CASE_FIXTURE(RequestBench, "a request's row is the same however it is spelled") {
  const std::string plain = instances(R"({"city":"7","user":{"age":41}})");
  CHECK(plain == Has{std::to_string(stable_hash("7", stable_hash("city")))});
  CHECK(plain != instances(R"({"city":"7","user":{"age":42}})"));
  CHECK(plain == instances(R"({"user.age":"41","City":7.0,"tags":null,"other":{"a":[[1]]}})"));
  CHECK(plain == instances(R"({"c\u0069ty":" 7 ","cityscape":"x","user":{"age":4.1e1}})"));
  CHECK(plain == v1(R"({"inputs":{"city":[7],"user":{"age":[41]},"other":[[1]]}})"));
  CHECK(plain == v1("\xef\xbb\xbf"
                    R"({"context":null,"instances":[{"city":7,"user.age":41}]})"));
  CHECK(instances("{}") == instances(R"({"city":"","user.age":NaN,"tags":[]})"));
}

TEST_CASE_FIXTURE(RequestBench, "a request's context counts as part of every row") {
  const std::string whole = instances(R"({"city":"a","user.age":3,"past":["p","q"],"tags":"x"},
                                         {"city":"a","user.age":3,"past":["p","q"],"tags":"y"})");
  CHECK(whole == v1(R"({"instances":[{"tags":"x"},{"tags":"y"}],
                        "context":{"city":"a","user.age":3,"past":["p","q"]}})"));
  CHECK(whole == v2(json_tensor("city", "[1]", R"(["a"])") + "," +
                    json_tensor("tags", "[2,1]", R"([["x"],["y"]])") + "," +
                    json_tensor("user.age", "[1,1]", "[3]") + "," +
                    json_tensor("past", "[1,2]", R"(["p","q"])")));
  CHECK(v1_error(R"({"context":{"city":"a"},"instances":[{},{"city":"b"}]})") ==
        R"(row 2 (index 1): column "city": the context has it too)");
  CHECK(v1_error(R"({"context":{"user.age":"x"},"instances":[{}]})") ==
        Has{R"(the context: column "user.age")"});
}

TEST_CASE_FIXTURE(RequestBench, "binary tensors of each kind give the rows that their text does") {
  const auto cities = [&](const char* type, const std::string& bytes) {
    return v2(binary_tensor("city", "[2]", type, bytes.size()), bytes);
  };
  const auto written = [&](const char* first, const char* second) {
    return instances(fmt::format(R"({{"city":{}}},{{"city":{}}})", first, second));
  };
  CHECK(cities("FP32", tensor_bytes({0.1F, NAN})) == written("0.1", "null"));
  CHECK(cities("FP64", tensor_bytes({3.0, -0.25})) == written("3", "-0.25"));
  CHECK(cities("FP16", tensor_bytes<uint16_t>({0xc100, 0x7e00})) == written("-2.5", "null"));
  CHECK(cities("INT8", tensor_bytes<int8_t>({-1, 5})) == written("-1", "5"));
  CHECK(cities("UINT64", tensor_bytes({UINT64_MAX, 0UL})) == written("18446744073709551615", "0"));
  CHECK(cities("BOOL", tensor_bytes<uint8_t>({1, 0})) == written("true", "false"));
  CHECK(cities("BYTES", tensor_bytes({2}) + "ab" + tensor_bytes({0})) == written("\"ab\"", "null"));
}

TEST_CASE_FIXTURE(RequestBench, "a request's bad value is refused with its row and its column") {
  CHECK(row_error(R"({},{"user":{"age":"old"}})") ==
        R"(row 2 (index 1): column "user.age": "old" is not a finite number)");
  CHECK(row_error(R"({"user.age":[1,2]})") == Has{R"(row 1 (index 0): column "user.age")"});
  CHECK(row_error(R"({"user.age":1e99})") == Has{"is not a finite number"});
  CHECK(row_error(R"({"tags":[["a"]]})") == Has{R"(column "tags": it holds arrays or objects)"});
  CHECK(row_error(R"({"city":{"a":1}})") == Has{R"(column "city": it must not be an object)"});
  CHECK(row_error(R"({"city":Lyon})") == Has{R"(column "city": "Lyon" is not a JSON value)"});
  CHECK(row_error(R"("Lyon,41")") == Has{"row 1 (index 0): it must be an object"});
  CHECK(v2_error(json_tensor("user.age", "[2]", R"([1,"old"])")) ==
        Has{R"(row 2 (index 1): column "user.age")"});
}

TEST_CASE_FIXTURE(RequestBench, "a request that is not of the protocol's form is refused") {
  for (const char* body : {"", "[]", "{", R"({"instances":[{},]})", "{\"instances\":[\"\xff\"]}"})
    CHECK(v1_error(body) != "no error");
  CHECK(v1_error(R"({"instances":[]} {})") == Has{"goes on after"});
  CHECK(v1_error("{}") == Has{R"(has no "instances")"});
  CHECK(v1_error(R"({"instances":{}})") == R"("instances" must be an array)");
  CHECK(v1_error(R"({"instances":[],"inputs":{}})") == Has{"only one"});
  CHECK(v1_error(R"({"inputs":{"city":[1,2],"tags":[1]}})") ==
        Has{R"(column "tags" has 1 values)"});
  CHECK(v2_error("") == Has{R"(has no "inputs")"});
  CHECK(v2_error("{}") == Has{R"(it needs a "name")"});
  const std::string city = json_tensor("city", "[2]", "[1,2]");
  CHECK(v2_error(city + "," + city) == R"(input "city": the request has it twice)");
  CHECK(v2_error(city + "," + json_tensor("tags", "[3]", "[1,2,3]")) ==
        Has{R"("city" has 2 rows)"});
  CHECK(v2_error(city, "x") == Has{"goes on after its last binary tensor"});
  CHECK(v2_error(city + R"(],"outputs":[{"name":"y"})") == Has{R"(no output "y")"});
  CHECK(v2_error(binary_tensor("city", "[1]", "FP8", 1), "x") == Has{R"(datatype is "FP8")"});
  CHECK(error_of([&] { read_v2_request("{}", 3, batcher.rows()); }) == Has{"larger than the body"});
}

TEST_CASE_FIXTURE(RequestBench, "a tensor's shape must fit the data that has come") {
  CHECK(v2_error(json_tensor("city", "[3]", "[1]")) == Has{"calls for 3 values, but it has 1"});
  CHECK(v2_error(json_tensor("city", "[-1]", "[1]")) == Has{R"("shape" must be a whole number)"});
  CHECK(v2_error(json_tensor("city", "[1,1,1]", "[1]")) == Has{"[rows] or [rows, values]"});
  CHECK(v2_error(json_tensor("city", "[4000000,4000000]", "[]")) == Has{"at most 4194304 values"});
  CHECK(v2_error(json_tensor("city", "[4000000,0]", "[]")) == Has{"at most 10000 rows"});
  CHECK(v2_error(binary_tensor("city", "[2]", "FP32", 4), "abcd") == Has{"calls for 8 bytes"});
  CHECK(v2_error(binary_tensor("city", "[2]", "FP32", 8), "abcd") == Has{"the body ends before"});
  CHECK(v2_error(binary_tensor("city", "[1]", "BYTES", 4), "abcd") == Has{"ends too early"});
}

TEST_CASE_FIXTURE(RequestBench, "a request's rows, nesting, values and top_k have limits") {
  CHECK(row_error(many_times("{}", 10'000)) == "no error");
  CHECK(row_error(many_times("{}", 10'001)) == "a request may have at most 10000 rows");
  const auto nested = [](size_t depth) {
    return R"({"other":)" + std::string(depth - 3, '[') + std::string(depth - 3, ']') + "}";
  };
  CHECK(row_error(nested(32)) == "no error");
  CHECK(row_error(nested(33)) == Has{"nest more than 32 deep"});
  CHECK(row_error(nested(100'000)) == Has{"nest more than 32 deep"});
  CHECK(row_error(R"({"past":[)" + many_times("1", 65'537) + "]}") ==
        Has{"a row may have at most"});
  const std::string shared = R"({"context":{"past":[)" + many_times("1", 60'000) +
                             R"(]},"instances":[)" + many_times("{}", 100) + "]}";
  read_v1_request(shared, batcher.rows());
  CHECK(error_of([&] { batcher.for_each_batch([](const pb::Batch&) {}); }) ==
        Has{"a request may have at most 4194304"});
  CHECK(v1_error(R"({"instances":[],"top_k":1001})") == Has{"from 1 to 1000"});
  CHECK(v1_error(R"({"instances":[],"top_k":0})") == Has{"from 1 to 1000"});
}

TEST_CASE("a model of a line format takes one line for each row of a request") {
  RequestBench bench(R"(format: "libsvm")");
  const std::string plain = bench.instances(R"("1 7:2","0 9:1")");
  CHECK(plain == Has{"ids: 7 ids: 9"});
  CHECK(plain == bench.instances(R"({"line":"1 7:2\n"},"0 9:1\r\n")"));
  CHECK(plain == bench.v2(json_tensor("line", "[2]", R"(["1 7:2","0 9:1"])")));
  CHECK(bench.row_error(R"("1 7:2","0 9:x")") == Has{"row 2 (index 1): "});
  CHECK(bench.row_error(R"("1 7:2\n0 9:1")") == Has{"several lines"});
  CHECK(bench.row_error(R"({"city":"Lyon"})") == Has{R"(row 1 (index 0): it has no "line")"});
  CHECK(bench.v2_error(json_tensor("city", "[1]", "[1]")) == Has{R"(it has no "line")"});
  CHECK(bench.v2_error(binary_tensor("line", "[1]", "INT8", 1), "x") == Has{"must be a string"});
}

}  // namespace
}  // namespace troupe::test
