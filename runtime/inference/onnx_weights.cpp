#include "runtime/inference/onnx_weights.hpp"

#include <bit>

#include "runtime/inference/table_rows.hpp"

namespace troupe {

size_t OnnxWeights::number_of(const std::string& table) const {
  const auto& all = store_.tables().all;
  return static_cast<size_t>(
      std::ranges::find(all, table, [](const Table& one) { return one.spec.name(); }) -
      all.begin());
}

const pb::TableSpec& OnnxWeights::spec_of(const std::string& table) const {
  return store_.tables().all.at(number_of(table)).spec;
}

std::string OnnxWeights::dense(const std::string& table) {
  const Table& found = store_.tables().all.at(number_of(table));
  if (!copied_.contains(table)) {
    copied_[table] = graph_.floats({found.matrix.weights(), found.matrix.size},
                                   {found.spec.rows(), found.spec.width()});
  }
  return copied_[table];
}

std::string OnnxWeights::affine(const std::string& prefix, const std::string& value) {
  return graph_.node(
      "Add", {graph_.node("MatMul", {value, dense(prefix + ".weights")}), dense(prefix + ".bias")});
}

// The copy has an extra row 0 of zeros, for the ids that the table lacks.
std::string OnnxWeights::rows_of(const std::string& table, const std::string& ids) {
  const bool is_new = !copied_.contains(table);
  const int64_t width = spec_of(table).width();
  OnnxGraph::Shape keys;
  std::vector<float> values(static_cast<size_t>(width));
  for (const RowView& row : rows_in_key_order(store_, number_of(table))) {
    keys.push_back(std::bit_cast<int64_t>(row.key));
    if (is_new) values.insert(values.end(), row.weights.begin(), row.weights.end());
  }
  if (is_new) copied_[table] = graph_.floats(values, {std::ssize(keys) + 1, width});
  return graph_.node("Gather", {copied_[table], graph_.find(ids, keys)});
}

}  // namespace troupe
