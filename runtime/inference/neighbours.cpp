#include "runtime/inference/neighbours.hpp"

#include <fmt/format.h>

#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/word_coder.hpp"
#include "runtime/kernels/elementwise.hpp"

namespace troupe {

size_t choose_table(const TableSpecs& tables, const std::optional<std::string>& name,
                    std::string_view option) {
  std::vector<std::string> names;
  for (const pb::TableSpec& table : tables) {
    if (name ? table.name() == *name : !is_dense(table)) return names.size();
    names.push_back(table.name());
  }
  throw UsageError("the model has no {}\n  pass {} with one of {}",
                   name ? "table " + quote(*name) : "sparse table", option, fmt::join(names, ", "));
}

std::pair<uint64_t, std::vector<float>> NeighbourSearch::row_of(const std::string& word) const {
  std::vector<uint64_t> keys;
  if (!is_dense(table_)) keys.push_back(NameHasher(job_.input())(word));
  if (job_.input().lowercase()) {
    Record record;
    WordCoder(job_.input()).add(word, record, nullptr);
    if (record.ids.size() == 1) keys.push_back(record.ids[0]);
  }
  if (const auto id = parse_id(word)) keys.push_back(*id);
  auto best = keys.end();
  std::vector<float> own;
  rows_([&](uint64_t key, std::span<const float> weights) {
    const auto found = std::find(keys.begin(), best, key);
    if (std::exchange(best, found) != found) own.assign(weights.begin(), weights.end());
  });
  if (best != keys.end()) return {*best, std::move(own)};
  const uint32_t least = job_.min_count();
  throw Error("table {} has no row for {}\n  {}", quote(table_.name()), quote(word),
              least > 1 ? fmt::format("it has only words that occurred {} times or more", least)
              : is_named()
                  ? "troupe export --to tsv --names lists its rows"
                  : "the model has no names, only the ids that troupe export --to tsv lists");
}

std::vector<Neighbour> NeighbourSearch::nearest(const std::string& word, size_t top_k) const {
  const auto own = row_of(word);
  const auto product = [](std::span<const float> a, std::span<const float> b) {
    return dot(a.data(), b.data(), a.size());
  };
  const float own_length = std::sqrt(product(own.second, own.second));
  const bool has_ngrams = is_named() && job_.input().ngrams() > 1;
  // This is a heap whose first element is the farthest.
  std::vector<Neighbour> best;
  rows_([&](uint64_t key, std::span<const float> row) {
    if (key == own.first || (has_ngrams && !names_.has(key))) return;
    const float lengths = std::sqrt(product(row, row)) * own_length;
    const Neighbour next{lengths > 0 ? product(row, own.second) / lengths : 0, key};
    if (!best.empty() && best.size() == top_k && next < best[0]) return;
    best.push_back(next);
    std::push_heap(best.begin(), best.end(), std::greater());
    if (best.size() <= top_k) return;
    std::pop_heap(best.begin(), best.end(), std::greater());
    best.pop_back();
  });
  std::sort_heap(best.begin(), best.end(), std::greater());
  return best;
}

}  // namespace troupe
