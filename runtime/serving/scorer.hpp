#pragma once

#include "runtime/inference/recommender.hpp"
#include "runtime/serving/models/model_version.hpp"
#include "runtime/serving/request_batcher.hpp"

namespace troupe {

/// A failure to read a model's weights. It is no Error, because the request is not to blame.
struct DamagedModel : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// How many of a column's values were looked up, and for how many the model had no row.
struct ValueCounts {
  uint64_t all = 0;
  uint64_t unknown = 0;
};

/// The parser, the network and the buffers for one request at a time. It serves any version of one
/// shape, which must outlive it. Not thread-safe.
class Scorer {
 public:
  /// `input` comes from `input_for_requests`. Throws a UsageError if the model only learns vectors.
  Scorer(const ModelShape& shape, const pb::Input& input);

  /// The rows for a request parser to fill, before `predict` or `recommend`.
  RequestRows& rows() { return batcher_.rows(); }
  /// The number of predictions for each row. It is 0 if the model ranks items.
  size_t width() const { return width_; }
  /// Whether the predictions have more digits than a float can hold.
  bool is_precise() const { return predictor_ && predictor_->is_precise(); }

  /// Returns the predictions, row by row. They are valid until the next call. With two classes, a
  /// row has only the probability of the second.
  std::span<const double> predict(const ModelVersion& version);
  /// These three score the rows of several requests as one batch. `add_to_pool` takes the current
  /// rows, and throws as `RequestBatcher::append_to` does.
  void clear_pool() { pool_.Clear(); }
  void add_to_pool() { batcher_.append_to(pool_); }
  std::span<const double> predict_pool(const ModelVersion& version);

  std::vector<Ranking> recommend(const ModelVersion& version, const ItemSearch& search,
                                 size_t top_k);
  /// How many rows of the last call of `recommend` got the most popular items.
  uint64_t cold_users() const { return cold_users_; }
  Vectors item_vectors(const ModelVersion& version);

  /// The counts of the last request, for each of the schema's id slots.
  std::span<const ValueCounts> counts() const { return counts_; }

 private:
  /// An embedding layer, and the id slots that it reads. A slot whose ids another layer counts is
  /// left empty.
  struct CountedLookup {
    const Embedded* embedded = nullptr;
    std::vector<std::optional<size_t>> slots = {};
    /// Whether the layer reads only a list's last ids.
    bool is_cut = false;
  };

  void find_lookups(const pb::Graph& graph, const Network& network);
  void start(const ModelVersion& version);
  void fill(Exchange& exchange);
  void score(const pb::Batch& batch);
  void count_unknown_values(const pb::Batch& batch);
  void append_predictions(const Matrix& scores);

  Schema schema_;
  RequestBatcher batcher_;
  pb::Batch pool_;
  std::optional<Predictor> predictor_;
  std::optional<Towers> towers_;
  size_t width_ = 0;
  /// The network's first output that is a prediction.
  size_t first_output_ = 0;
  std::vector<CountedLookup> lookups_;
  /// These two belong to the current request.
  const ModelVersion* version_ = nullptr;
  const Exchange* exchange_ = nullptr;
  std::vector<double> predictions_;
  std::vector<ValueCounts> counts_;
  uint64_t cold_users_ = 0;
};

}  // namespace troupe
