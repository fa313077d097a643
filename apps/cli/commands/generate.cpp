#include <spdlog/spdlog.h>

#include "apps/cli/flags/command.hpp"
#include "apps/cli/terminal/json.hpp"
#include "apps/cli/terminal/output.hpp"
#include "runtime/base/error.hpp"
#include "runtime/data/writers/customer_generator.hpp"
#include "runtime/data/writers/purchase_generator.hpp"
#include "runtime/metrics/metrics.hpp"

namespace troupe::cli {
namespace {

/// Writes `header`, and then what `append_row(text)` appends for each of the rows. Returns their
/// number.
template <class AppendRow>
uint64_t write_generated(const Arguments& arguments, const Host& host, std::string header,
                         AppendRow append_row) {
  if (arguments.has("--json") && arguments.text("--output", "-") == "-") {
    throw UsageError("--json needs --output, since the rows would go to stdout too");
  }
  const uint64_t rows = arguments.number("--rows", 0);
  Output output(host, arguments.text("--output"), arguments.job().input());
  std::string text = std::move(header);
  for (uint64_t row = 0; row < rows; ++row) {
    append_row(text);
    output.write_if_large(text);
  }
  if (!text.empty()) output.write(text);
  output.finish();
  return rows;
}

void generate_purchases(const Arguments& arguments, const Host& host) {
  PurchaseGenerator generator(arguments.number("--seed", 1), arguments.number("--rows", 0));
  const uint64_t rows = write_generated(arguments, host, PurchaseGenerator::kHeader,
                                        [&](std::string& text) { generator.append_row(text); });
  if (arguments.has("--json")) print_json({{"rows", rows}});
}

template <class Generator>
void generate_with(const Arguments& arguments, const Host& host) {
  Generator generator(arguments.number("--seed", 1));
  Auc best(Metrics::kFine);
  const uint64_t rows =
      write_generated(arguments, host, Generator::kHeader, [&](std::string& text) {
        const Truth truth = generator.append_row(text);
        best.add(truth.probability, truth.is_yes);
      });
  const auto auc = best.value();
  if (arguments.has("--json")) {
    print_json({{"rows", rows}, {"best_auc", auc ? Json(*auc) : Json(nullptr)}});
  } else if (auc) {
    spdlog::info("the true probabilities score AUC {:.4f} on these rows", *auc);
  }
}

void generate(const Arguments& arguments, const Host& host) {
  const std::string kind = arguments.text("KIND");
  if (kind == "clicks") return generate_with<ClickGenerator>(arguments, host);
  if (kind == "customers") return generate_with<CustomerGenerator>(arguments, host);
  if (kind == "purchases") return generate_purchases(arguments, host);
  throw UsageError("it can generate clicks, customers or purchases, not {}", quote(kind));
}

}  // namespace

Command generate_command() {
  return {"generate",
          "Generate synthetic clicks in Criteo's format, or customers or purchases as CSV",
          "troupe generate clicks --rows 200000 --seed 1 > train.tsv",
          with_client_flags(
              {{"KIND", "clicks|customers|purchases", "The kind of data to generate", "", true},
               {"--rows", "N", "How many rows to generate", "", true},
               {"--seed", "N",
                "The random seed (default: 1). Each seed gives other rows, but\n"
                "all have the same pattern for a model to learn"},
               {"--output", "FILE", "Write to this file or URL instead of stdout"},
               {"--json", "",
                "Print the AUC of the true probabilities, as JSON.\n"
                "This needs --output"}}),
          generate};
}

}  // namespace troupe::cli
