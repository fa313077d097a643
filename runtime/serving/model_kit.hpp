#pragma once

#include <mutex>

#include "runtime/inference/table_rows.hpp"
#include "runtime/serving/models/served_models.hpp"
#include "runtime/serving/scorer.hpp"

namespace troupe {

/// What the versions of one shape need to answer requests: scorers, and the parts of answers that
/// never change. Thread-safe.
class ModelKit {
 public:
  /// What a model is for. Any model with a sparse table also has neighbours.
  enum class Use { kPredict, kRecommend, kNeighbours };

  struct GiveBack {
    ModelKit* kit = nullptr;
    void operator()(Scorer* scorer) const;
  };
  using Loan = std::unique_ptr<Scorer, GiveBack>;

  /// It makes this many scorers now, so that requests need not wait for them.
  ModelKit(std::shared_ptr<const ModelShape> shape, size_t scorers);

  const ModelShape& shape() const { return *shape_; }
  Use use() const { return use_; }
  /// Returns the last word of the route that serves this use, such as "predict".
  std::string_view route() const;
  /// Lends a scorer that nobody else has. There is none for Use::kNeighbours.
  Loan borrow();

  /// For each id slot, the column that its unknown values are counted under.
  const std::vector<std::string>& counted_columns() const { return counted_columns_; }
  /// The fields "classes" or "labels" as JSON, after a comma. It is empty if the model has neither.
  const std::string& output_names() const { return output_names_; }
  /// The fields that describe the model in each protocol, as JSON.
  const std::string& v1_description() const { return v1_description_; }
  const std::string& v2_description() const { return v2_description_; }
  /// The first call builds them, which takes time and memory that only neighbours need.
  const KeyNames& key_names();

 private:
  void describe(Scorer& scorer);

  std::shared_ptr<const ModelShape> shape_;
  pb::Input input_;
  Use use_ = Use::kNeighbours;
  std::vector<std::string> counted_columns_;
  std::string output_names_;
  std::string v1_description_ = R"("route":"neighbours")";
  std::string v2_description_ = R"("inputs":[],"outputs":[])";
  std::once_flag names_built_;
  std::optional<KeyNames> names_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Scorer>> idle_;
};

/// What a ModelVersion has in `prepared`.
struct PreparedVersion {
  static const PreparedVersion& of(const ModelVersion& version) {
    return *static_cast<const PreparedVersion*>(version.prepared.get());
  }

  std::shared_ptr<ModelKit> kit;
  /// It is set for a model that ranks items.
  std::optional<ItemSearch> search = {};
};

/// Returns the function for ServedModels that prepares each version before it is published.
/// `threads` is the number of requests that usually run at once. A saved recommender with more than
/// `most_exact_items` is searched through an index.
ServedModels::Warm version_preparer(size_t threads, size_t most_exact_items = kMostExactItems);

}  // namespace troupe
