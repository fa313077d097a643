// These tests compare downpour with its published formulas, computed in doubles.

#include <cmath>

#include "tests/fixtures/instruction_sets.hpp"
#include "tests/fixtures/small_store.hpp"

namespace troupe::test {

TEST_CASE("downpour follows its sparse and its dense rule") {
  on_each_instruction_set([] {
    SmallStore small("downpour");
    small.job.mutable_optimizer()->set_learning_rate(0.05F);
    small.job.mutable_optimizer()->set_dense_learning_rate(0.01F);
    small.job.set_batch_size(4);
    small.store.begin_job(StoreSettings::of(small.job));
    const double first_embedx = SmallStore().pull({7})[0].rows[0][1];
    std::array<double, 2> row{small.weight(7), 0};
    std::array<double, 2> sums{};
    double dense = small.last_dense_weight();
    double decayed = 0;
    double squares = 0;
    double momentum = 0;
    for (uint32_t step = 0; step < 6; ++step) {
      const float gradient = 0.3F - 0.2F * static_cast<float>(step);
      Exchange exchange = small.pull({7, 7});
      CHECK(exchange[0].rows[0][0] == doctest::Approx(row[0]));
      CHECK(exchange[0].rows[0][1] == doctest::Approx(row[1]));
      CHECK(small.last_dense_weight() == doctest::Approx(dense));
      exchange[0].gradients.assign(2, gradient);
      exchange[0].clicks = {1};
      exchange[1].gradients.assign(SmallStore::kDenseFloats, gradient);
      small.store.push({1, TaskId{0}, step}, exchange, SmallStore::kLatest);

      // Each step adds 2.1 to the score, which passes 5 at the third.
      if (step == 2) row[1] = first_embedx;
      const double g = gradient * 4.0 / 2;
      for (size_t i = 0; i < (step < 2 ? 1 : 2); ++i) {
        row[i] -= 0.05 * g * std::sqrt(3 / (3 + sums[i]));
        sums[i] += g * g;
      }
      decayed = 0.9999 * decayed + 1;
      squares = 0.9999 * squares + gradient * gradient;
      momentum = 0.99 * momentum + 0.01 * gradient;
      dense -= 0.01 * momentum * std::sqrt(decayed * (1 + 1e-8) / (squares + 1e-8 * decayed));
    }
  });
}

TEST_CASE("downpour keeps a row's weights within their bound") {
  SmallStore small("downpour");
  small.train(0, {7}, -1000);
  CHECK(small.weight(7) == 10);
}

}  // namespace troupe::test
