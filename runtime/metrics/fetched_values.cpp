#include "runtime/metrics/fetched_values.hpp"

#include <fmt/format.h>

#include <numeric>

#include "runtime/base/error.hpp"
#include "runtime/metrics/metrics.hpp"

namespace troupe {
namespace {

bool is_built_in(const std::string& name) {
  return name == "loss" || name == "accuracy" || name == "auc" || name == "prediction";
}

std::string describe_matrix(const Matrix& matrix) {
  constexpr size_t kShown = 6;
  const std::span<const float> values = matrix.values;
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return fmt::format("{}x{} mean {:.4g} [{:.4g}{}]", matrix.records, matrix.width,
                     sum / static_cast<double>(std::max<size_t>(values.size(), 1)),
                     fmt::join(values.first(std::min(kShown, values.size())), " "),
                     values.size() > kShown ? " ..." : "");
}

}  // namespace

Fetch::Fetch(const Names& names, uint32_t every, const pb::Graph& graph)
    : names_(names.begin(), names.end()), every_(every) {
  std::vector<std::string> layers;
  for (const pb::Layer& layer : graph.layer()) {
    if (!layer.has_embedding()) layers.push_back(layer.name());
  }
  for (const std::string& name : names_) {
    if (is_built_in(name) || std::ranges::count(layers, name) > 0) continue;
    throw UsageError(
        "--fetch: there is no value {}\n  choose from prediction, loss, accuracy, auc, {}",
        quote(name), fmt::join(layers, ", "));
  }
}

std::string Fetch::describe(const Network& network, const Outcome& outcome,
                            const pb::Tally& tally) const {
  Metrics metrics(Metrics::kFine);
  metrics.add(tally);
  const pb::Scores scores = metrics.scores();
  const auto value_of = [&](const std::string& name) -> std::string {
    const Value* value = network.find(name);
    if (value != nullptr && std::holds_alternative<Matrix*>(*value)) {
      return describe_matrix(*std::get<Matrix*>(*value));
    }
    if (name == "prediction") return describe_matrix(outcome.predictions);
    if (name == "accuracy")
      return scores.has_accuracy() ? fmt::format("{:.4f}", scores.accuracy()) : "undefined";
    if (name == "auc") return scores.has_auc() ? fmt::format("{:.4f}", scores.auc()) : "undefined";
    return fmt::format("{:.4f}", scores.loss());
  };
  std::string text;
  for (const std::string& name : names_) {
    text += fmt::format("{}{} {}", text.empty() ? "" : "; ", name, value_of(name));
  }
  return text;
}

}  // namespace troupe
