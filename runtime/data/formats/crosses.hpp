#pragma once

// This file has what the formats share to make crossed features. A cross has a feature for each way
// of choosing one feature from each of its parts. docs/recommenders.md describes them.

#include "runtime/data/formats/format.hpp"

namespace troupe {

/// Returns the columns, slots or namespaces that a cross such as "date:origin" names. Throws a
/// UsageError if there are too few or too many.
std::vector<std::string> parts_of_cross(const std::string& cross);

/// Does the same for vw files, where "ab" also stands for "a:b", as it does for Vowpal Wabbit.
std::vector<std::string> namespaces_of_cross(const std::string& cross);

/// Throws if a cross would give a row more than the limit of features.
void require_small_cross(const std::string& cross, size_t features);

/// Crosses lists of ids that have weights. Not thread-safe.
class IdCrosser {
 public:
  /// Starts a new cross.
  void begin(const std::string& cross);
  /// Crosses what there is so far with the record's ids at `places`. Weights are multiplied. If the
  /// part is the same as the one before, each pair is taken in only one order.
  void add_part(const Record& record, std::span<const uint32_t> places, bool repeats_last);
  /// Appends the crossed ids to `record`, and their weights if its ids have any.
  void append_to(Record& record) const;

 private:
  struct Feature {
    uint64_t id;
    float weight;
    /// The position in its part of the feature that was chosen last.
    size_t last;
  };

  const std::string* cross_ = nullptr;
  std::vector<Feature> features_;
  std::vector<Feature> longer_;
};

/// Returns a parser that adds an id slot for each of the input's crosses to the records of
/// `parser`, whose id slots are the crosses' parts.
std::unique_ptr<Parser> with_crossed_slots(std::unique_ptr<Parser> parser, const pb::Input& input);

}  // namespace troupe
