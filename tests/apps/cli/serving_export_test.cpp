#include <cmath>
#include <sstream>

#include "tests/fixtures/model_workspace.hpp"

namespace troupe::test {
namespace {

struct ServingExports : ModelWorkspace {
  ServingExports() { train("criteo", "deepfm --dim 16 --hidden 8 --output m"); }

  /// Returns the largest difference between the two models' predictions.
  double largest_gap(const std::string& one, const std::string& other) const {
    std::istringstream ones(printed("troupe predict --data criteo-test " + one));
    std::istringstream others(printed("troupe predict --data criteo-test " + other));
    double largest = 0;
    for (double a = 0, b = 0; ones >> a && others >> b;)
      largest = std::max(largest, std::abs(a - b));
    return largest;
  }
};

}  // namespace

TEST_CASE_FIXTURE(ServingExports,
                  "smaller row types make a smaller model that predicts nearly the same") {
  output(
      "for type in float32 float16 int8; do "
      "troupe export m --to serving --row-type $type --output $type; done");
  const Json half = json("troupe inspect float16");
  CHECK(half.at("format_version") == 4);
  CHECK(half.at("row_type") == "float16");
  CHECK(half.at("bytes").get<double>() <
        0.75 * json("troupe inspect float32").at("bytes").get<double>());
  CHECK(json("troupe inspect int8").at("bytes") < half.at("bytes"));
  CHECK(largest_gap("m", "float32") == 0);
  CHECK(largest_gap("m", "float16") < 0.001);
  CHECK(largest_gap("m", "int8") < 0.01);
  CHECK(largest_gap("m", "int8") > 0);
  CHECK(counts("int8") == counts("m"));
  // The digest is that of the rounded weights, which float32 keeps as they are.
  output("troupe export float16 --to serving --output again");
  CHECK(json("troupe inspect again").at("model_digest") == half.at("model_digest"));
  CHECK(digest("--init-from float16 --train criteo") == digest("--init-from again --train criteo"));
}

TEST_CASE_FIXTURE(ServingExports, "an export for serving says what its rounding costs") {
  const std::string command = "troupe export m --to serving --row-type int8 --output small";
  const std::string log = log_of(command);
  CHECK(log == Has{"rounding moved the sparse weights by 0."});
  CHECK(log == Has{"add --data"});
  const auto scores = lines(command + " --data - < criteo-test");
  CHECK(scores == std::vector{"before  " + lines("troupe eval m --data criteo-test").at(0),
                              "after   " + lines("troupe eval small --data criteo-test").at(0)});
  CHECK(error("troupe export m --to serving --row-type int4 --output x", 2) ==
        Has{"float16 or int8"});
  CHECK(error("troupe export m --to tsv --row-type int8", 2) == Has{"only to --to serving"});
  output("printf damaged | dd of=$(echo small/0001*) bs=1 seek=9000 conv=notrunc");
  CHECK(error("troupe inspect small") == Has{"the file is damaged"});
}

}  // namespace troupe::test
