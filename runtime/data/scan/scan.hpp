#pragma once

// This folder scans data before training, to find what a model cannot be built without: its
// classes, the widths of its float slots and its vocabulary. Each task can be scanned separately,
// and the findings merged afterwards. A scan skips bad rows, and leaves them for training to
// report. The folder also holds the statistics that `troupe check` prints.

#include <set>

#include "messages/wire.pb.h"
#include "runtime/data/formats/row_parser.hpp"
#include "runtime/data/input/split.hpp"
#include "runtime/data/scan/dictionary_maker.hpp"
#include "runtime/host/host.hpp"

namespace troupe {

/// Finds what must be known about the training data before the job's model can be built: the
/// classes, the widths of float slots that have no shape in the feed, the dictionary and, for a
/// learning-rate schedule, the number of rows. A Scanner must not be moved after its first `look`.
class Scanner {
 public:
  static constexpr Batching kBatching{1, 256, std::nullopt};

  explicit Scanner(ScanSettings settings);

  /// Whether the classes or the width of a float slot, which decide the model's shape, must still
  /// be found.
  bool wants_shape() const;
  /// Whether reading more records could still add to the findings.
  bool wants_more() const;
  /// Scans the records of a window. It skips bad rows, which training will report.
  void look(Disk& disk, const Window& window);
  /// Returns what has been found so far, for another Scanner to `add`.
  pb::Scan findings() const;
  /// Merges another Scanner's findings into this one. If `trained` is false, the data is not
  /// training data, and only its names, ids and triples are taken.
  void add(const pb::Scan& scan, bool trained = true);
  /// Returns where to collect the names behind ids, or null if the job keeps none. Packed records
  /// have no names, so a reader that returns them must add the names itself.
  Names* names() { return dictionary_.names(); }
  /// Ends the scan, and writes the classes and widths into `input`. If the job needs a dictionary,
  /// returns `inherited` with the findings added. The Scanner cannot be used afterwards. Throws if
  /// there are too few classes or words.
  std::optional<pb::Dictionary> freeze(pb::Input& input, const pb::Dictionary& inherited);

 private:
  bool wants_labels() const { return wants_classes_ || settings_.extends_classes; }
  /// Appends the labels that are not yet among the input's classes.
  void extend_classes(pb::Input& input) const;
  void note_label(const std::string& label);
  template <class Counts>
  void note_widths(const Counts& counts);

  ScanSettings settings_;
  DictionaryMaker dictionary_;
  uint64_t rows_ = 0;
  std::optional<RowParser> parser_;
  bool wants_classes_;
  std::vector<uint32_t> widths_;
  std::set<std::string> labels_;
  std::string first_bad_row_;
};

}  // namespace troupe
