#include <cmath>

#include <spdlog/spdlog.h>
#include "apps/cli/jobs/saved_table.hpp"
#include "apps/cli/terminal/json.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/word_coder.hpp"
#include "runtime/kernels/elementwise.hpp"

namespace troupe::cli {
namespace {

/// Finds the row for `word`. It tries the word as typed, then as training would have read it, and
/// then as a numeric id. Throws if none of them has a row.
const RowView& row_of_word(const SavedTable& table, const std::vector<RowView>& rows,
                           const std::string& word) {
  std::vector<uint64_t> keys;
  if (!is_dense(table.spec())) keys.push_back(NameHasher(table.model.job().input())(word));
  if (table.model.job().input().lowercase()) {
    Record record;
    WordCoder(table.model.job().input()).add(word, record, nullptr);
    if (record.ids.size() == 1) keys.push_back(record.ids[0]);
  }
  if (const auto id = parse_id(word)) keys.push_back(*id);
  for (const uint64_t key : keys) {
    const auto found = std::ranges::lower_bound(rows, key, {}, &RowView::key);
    if (found != rows.end() && found->key == key) return *found;
  }
  const uint32_t least = table.model.job().min_count();
  throw Error("table {} has no row for {}\n  {}", quote(table.spec().name()), quote(word),
              least > 1 ? fmt::format("it has only words that occurred {} times or more", least)
              : table.is_named()
                  ? "troupe export --to tsv --names lists its rows"
                  : "the model has no names, only the ids that troupe export --to tsv lists");
}

void neighbours(const Arguments& arguments, const Host& host) {
  const size_t wanted = arguments.count("--top-k", 10, 1, UINT32_MAX);
  const SavedTable table(arguments, host, true);
  const std::vector<RowView> rows = rows_in_key_order(*table.store, table.index);
  const RowView& own = row_of_word(table, rows, arguments.text("WORD"));
  if (table.spec().width() == 1) {
    spdlog::warn(
        "table {} has one weight for each row, so every cosine is 1 or -1\n  train a model that "
        "has embeddings, such as --model fm",
        quote(table.spec().name()));
  }
  const auto product = [](const RowView& a, const RowView& b) {
    return dot(a.weights.data(), b.weights.data(), a.weights.size());
  };
  const bool has_ngrams = table.is_named() && table.model.job().input().ngrams() > 1;
  std::vector<std::pair<float, const RowView*>> nearest;
  for (const RowView& row : rows) {
    if (&row == &own || (has_ngrams && !table.names.has(row.key))) continue;
    const float lengths = std::sqrt(product(row, row)) * std::sqrt(product(own, own));
    nearest.emplace_back(lengths > 0 ? product(row, own) / lengths : 0, &row);
  }
  std::ranges::sort(nearest, std::greater());
  nearest.resize(std::min(wanted, nearest.size()));

  Json json = Json::array();
  std::string text;
  for (const auto& [cosine, row] : nearest) {
    json.push_back({{"word", table.key_of(*row)}, {"cosine", cosine}});
    text += fmt::format("{}\t{:.4f}\n", as_cell(table.key_of(*row)), cosine);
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
