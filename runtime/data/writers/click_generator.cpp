#include "runtime/data/writers/click_generator.hpp"

#include <fmt/compile.h>

#include <array>
#include <cmath>

namespace troupe {
namespace {

/// The number of different ids in each category column. As in real logs, it ranges from a handful
/// to millions.
constexpr std::array<double, 26> kIds{1500, 600, 4e6, 1e6, 300, 24,   12000, 600, 3,
                                      9e4,  5e3, 3e6, 3e3, 27,  15e3, 2e6,   10,  5e3,
                                      2e3,  4,   3e6, 18,  15,  3e5,  100,   1e5};
constexpr uint64_t kCounts = 13;
constexpr double kMissingCounts = 0.2;
constexpr double kMissingCategories = 0.05;

/// Returns a feature's effect on the logit: a number in [-1, 1) that depends only on `of`, which
/// identifies the feature.
double effect(std::initializer_list<uint64_t> of) { return 2 * Random(of).unit() - 1; }

}  // namespace

Truth ClickGenerator::append_row(std::string& text) {
  const size_t label = text.size();
  text += '0';
  double logit = -1.6 + append_counts(text);
  logit += append_categories(text);
  text += '\n';
  const double probability = 1 / (1 + std::exp(-logit));
  const bool clicked = random_.unit() < probability;
  if (clicked) text[label] = '1';
  return {static_cast<float>(probability), clicked};
}

double ClickGenerator::append_counts(std::string& text) {
  double logit = 0;
  for (uint64_t column = 0; column < kCounts; ++column) {
    text += '\t';
    if (random_.unit() < kMissingCounts) continue;
    const double size = random_.unit();
    const auto count = static_cast<int>(std::expm1(size * static_cast<double>(2 + column % 7)));
    fmt::format_to(std::back_inserter(text), FMT_COMPILE("{}"), count);
    logit += effect({0, column}) * (size - 0.4);
  }
  return logit;
}

double ClickGenerator::append_categories(std::string& text) {
  double logit = 0;
  std::array<uint64_t, kIds.size()> ranks{};
  for (uint64_t column = 0; column < kIds.size(); ++column) {
    text += '\t';
    if (random_.unit() < kMissingCategories) continue;
    // The rank follows Zipf's law with exponent 1.2, and is drawn by inverting the law's integral.
    const double tail = std::pow(kIds[column] + 1, -0.2);
    ranks[column] = static_cast<uint64_t>(std::pow(1 - random_.unit() * (1 - tail), -5));
    fmt::format_to(std::back_inserter(text), FMT_COMPILE("{:08x}"),
                   static_cast<uint32_t>(Random{column, ranks[column]}.next()));
    logit += (kIds[column] < 2e4 ? 0.45 : 0.15) * effect({1, column, ranks[column]});
  }
  // Two pairs of categories interact, which a linear model cannot learn.
  return logit + 0.7 * effect({2, ranks[8], ranks[16]}) + 0.7 * effect({3, ranks[19], ranks[22]});
}

}  // namespace troupe
