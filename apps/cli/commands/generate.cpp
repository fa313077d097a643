#include <spdlog/spdlog.h>

#include "apps/cli/flags/command.hpp"
#include "apps/cli/terminal/json.hpp"
#include "apps/cli/terminal/output.hpp"
#include "runtime/base/error.hpp"
#include "runtime/data/writers/customer_generator.hpp"
#include "runtime/metrics/metrics.hpp"

namespace troupe::cli {
namespace {

template <class Generator>
void generate_with(const Arguments& arguments, const Host& host) {
  if (arguments.has("--json") && arguments.text("--output", "-") == "-") {
    throw UsageError("--json needs --output, since the rows would go to stdout too");
  }
  const uint64_t rows = arguments.number("--rows", 0);
  Generator generator(arguments.number("--seed", 1));
  Output output(host, arguments.text("--output"), arguments.job().input());
  Auc best(Metrics::kFine);
  std::string text = Generator::kHeader;
  for (uint64_t row = 0; row < rows; ++row) {
    const Truth truth = generator.append_row(text);
    best.add(truth.probability, truth.is_yes);
    output.write_if_large(text);
  }
  if (!text.empty()) output.write(text);
  output.finish();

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
  throw UsageError("it can generate clicks or customers, not {}", quote(kind));
}

}  // namespace

Command generate_command() {
  return {"generate", "Generate synthetic clicks in Criteo's format, or a CSV table of customers",
          "troupe generate clicks --rows 200000 --seed 1 > train.tsv",
          with_client_flags({{"KIND", "clicks|customers", "The kind of data to generate", "", true},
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
