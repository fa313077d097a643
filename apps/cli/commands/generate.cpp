#include <spdlog/spdlog.h>

#include "apps/cli/flags/command.hpp"
#include "apps/cli/terminal/json.hpp"
#include "apps/cli/terminal/output.hpp"
#include "runtime/base/error.hpp"
#include "runtime/data/writers/click_generator.hpp"
#include "runtime/metrics/metrics.hpp"

namespace troupe::cli {
namespace {

void generate(const Arguments& arguments, const Host& host) {
  if (arguments.text("KIND") != "clicks") {
    throw UsageError("it can generate clicks, not {}", quote(arguments.text("KIND")));
  }
  if (arguments.has("--json") && arguments.text("--output", "-") == "-") {
    throw UsageError("--json needs --output, since the rows would go to stdout too");
  }
  const uint64_t rows = arguments.number("--rows", 0);
  ClickGenerator generator(arguments.number("--seed", 1));
  Output output(host.disk, arguments.text("--output"));
  Auc best(Metrics::kFine);
  std::string text;
  for (uint64_t row = 0; row < rows; ++row) {
    const ClickGenerator::Truth truth = generator.append_row(text);
    best.add(truth.probability, truth.clicked);
    output.write_if_large(text);
  }
  if (!text.empty()) output.write(text);
  output.finish();

  const auto auc = best.value();
  if (arguments.has("--json")) {
    print_json({{"rows", rows}, {"best_auc", auc ? Json(*auc) : Json(nullptr)}});
  } else if (auc) {
    spdlog::info("the true click probabilities score AUC {:.4f} on these rows", *auc);
  }
}

}  // namespace

Command generate_command() {
  return {"generate",
          "Generate synthetic click data in Criteo's format",
          "troupe generate clicks --rows 200000 --seed 1 > train.tsv",
          {{"KIND", "clicks", "The kind of data to generate", "", true},
           {"--rows", "N", "How many rows to generate", "", true},
           {"--seed", "N",
            "The random seed (default: 1). Each seed gives other rows, but\n"
            "all have the same pattern for a model to learn"},
           {"--output", "FILE", "Write to this file instead of stdout"},
           {"--json", "",
            "Print the AUC of the true click probabilities, as JSON.\n"
            "This needs --output"}},
          generate};
}

}  // namespace troupe::cli
