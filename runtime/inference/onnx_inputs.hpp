#pragma once

#include "runtime/data/formats/format.hpp"
#include "runtime/inference/onnx_graph.hpp"

namespace troupe {

/// Declares an ONNX model's inputs, and turns them into what the model's layers read. It does in
/// ONNX nodes what FeatureScaler and the embeddings of floats do in troupe.
class OnnxInputs {
 public:
  /// The keys that some slots look up, and their weights, both in the shape [records, slots, keys].
  struct Keys {
    std::string keys;
    std::string weights;
  };

  OnnxInputs(const pb::Input& input, OnnxGraph& graph);

  /// The ids of all the id slots.
  const Keys& ids() const { return ids_; }
  /// The floats of all the float slots, as a batch holds them, in the shape [records, floats].
  const std::string& floats() const { return floats_; }
  /// Returns the keys that a `bucket_floats` embedding looks up for some of the floats.
  Keys buckets(const pb::Embedding& settings, const std::vector<size_t>& columns);
  /// Returns a matrix of zeros with one row for each record.
  std::string zeros(int64_t width);

 private:
  void declare_floats(const pb::Input& input);
  void standardise_numbers(const std::vector<size_t>& given);
  void scale_values(const pb::Input& input);
  std::string squash(const std::string& values);
  /// Returns the positions among their knots of some standardised values. `which` says, for each
  /// value, which of `scales` it has.
  std::string positions(const std::string& values, const std::vector<NumberScale>& scales,
                        const std::string& which);
  /// Returns the ranges that those positions fall in.
  std::string ranges(const std::string& positions, const std::vector<NumberScale>& scales,
                     const std::string& which);
  /// Returns, for each of `which`, what `of` gives for that one of `scales`.
  template <class Of>
  std::string property(const std::vector<NumberScale>& scales, const std::string& which, Of of);
  std::string float_buckets(const std::vector<size_t>& columns);
  Keys smooth_rows(const std::string& places, const std::vector<NumberScale>& scales,
                   float level_weight);

  Schema schema_;
  OnnxGraph& graph_;
  Keys ids_;
  std::string floats_;
  /// Whether each of a table's numbers is missing, in the shape of `floats_`.
  std::string missing_;
  /// Some value in the shape [records], from which `zeros` takes the number of records.
  std::string per_record_;
};

}  // namespace troupe
