#include "runtime/data/profile/distributions.hpp"

#include "runtime/data/formats/table_layout.hpp"
#include "runtime/data/input/sample_rows.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"

namespace troupe::test {

TEST_CASE("ranges hold about equally many numbers, even beside a very common one and an outlier") {
  Random random{1};
  std::vector<double> numbers(20'000, 0);
  for (size_t i = 0; i < 6400; ++i) numbers[i] = std::exp(6 * random.unit());
  numbers[0] = 1e30;
  const NumberScale scale(distribution_of(numbers));
  CHECK(scale.spread < 200);
  std::vector<int> counts(scale.ranges);
  for (size_t i = 0; i < 6400; ++i) {
    const float standard = scale.standardise(numbers[i]);
    ++counts.at(scale.range(standard));
    CHECK(scale.restore(standard) == doctest::Approx(numbers[i]).epsilon(1e-3));
  }
  CHECK(counts.size() == 64);
  CHECK(std::ranges::min(counts) > 50);
  CHECK(std::ranges::max(counts) < 150);
}

TEST_CASE("a missing number differs from the usual one, even in a column that never varies") {
  for (const std::vector<double>& numbers : {std::vector<double>{}, {7, 7, NAN}, {6, 7, 8}}) {
    const NumberScale scale(distribution_of(numbers));
    CHECK(is_missing_number(scale.standardise(NAN)));
    CHECK_FALSE(is_missing_number(scale.standardise(scale.centre)));
    CHECK(std::isfinite(scale.standardise(-3e38)));
  }
}

TEST_CASE_FIXTURE(FakeHost, "a sample is bounded, and comes from all over a large file") {
  std::string text = "label,x\n";
  for (int row = 0; row < 100'000; ++row) text += fmt::format("1,{:06}\n", row);
  disk.files["big"] = text;
  pb::Input input;
  input.set_format("csv");
  Paths paths;
  paths.Add("big");
  const RowSample sample =
      sample_rows(host, input, whole_files(disk, paths), {.read_bytes = 90'000, .rows = 2000});
  CHECK_FALSE(sample.counted_all);
  CHECK(sample.rows_in_all == doctest::Approx(100'000).epsilon(0.01));
  CHECK(sample.rows.size() <= 2000);
  std::array<int, 4> quarters{};
  for (const RowSample::Row& row : std::span(sample.rows).first(1000)) {
    CHECK(unpack_layout(sample.origins.at(row.origin).header).value().header_line() == "label,x");
    ++quarters.at(std::stoul(row.text.substr(2)) / 25'000);
  }
  CHECK(std::ranges::min(quarters) > 200);
  CHECK(sample_rows(host, input, whole_files(disk, paths)).rows_in_all == 100'000);
}

}  // namespace troupe::test
