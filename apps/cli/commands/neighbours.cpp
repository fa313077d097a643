#include <spdlog/spdlog.h>

#include "apps/cli/jobs/saved_table.hpp"
#include "apps/cli/terminal/json.hpp"
#include "runtime/base/error.hpp"
#include "runtime/data/records/record.hpp"
#include "runtime/inference/neighbours.hpp"

namespace troupe::cli {
namespace {

void neighbours(const Arguments& arguments, const Host& host) {
  const size_t wanted = arguments.count("--top-k", 10, 1, UINT32_MAX);
  const SavedTable table(arguments, host, true);
  const std::vector<RowView> rows = rows_in_key_order(*table.store, table.index);
  const NeighbourSearch search(table.model.job(), table.spec(), table.names,
                               [&](const NeighbourSearch::Visit& visit) {
                                 for (const RowView& row : rows) visit(row.key, row.weights);
                               });
  const std::vector<Neighbour> nearest = search.nearest(arguments.text("WORD"), wanted);
  if (table.spec().width() == 1) {
    spdlog::warn(
        "table {} has one weight for each row, so every cosine is 1 or -1\n  train a model that "
        "has embeddings, such as --model fm",
        quote(table.spec().name()));
  }

  Json json = Json::array();
  std::string text;
  for (const auto& [cosine, key] : nearest) {
    json.push_back({{"word", search.word_of(key)}, {"cosine", cosine}});
    text += fmt::format("{}\t{:.4f}\n", as_cell(search.word_of(key)), cosine);
  }
  arguments.has("--json") ? print_json({{"neighbours", json}}) : print(text);
}

}  // namespace

Command neighbours_command() {
  return {"neighbours", "Print the nearest neighbours of a word or an entity, by cosine similarity",
          "troupe neighbours model violin",
          with_client_flags(
              {saved_model_argument(),
               {"WORD", "TEXT", "A word, an entity's name, a category such as user_id=7, or an id",
                "", true},
               {"--top-k", "N", "How many neighbours to print (default: 10)"},
               table_flag(),
               json_flag()}),
          neighbours};
}

}  // namespace troupe::cli
