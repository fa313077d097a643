#pragma once

#include <set>

#include "messages/wire.pb.h"
#include "runtime/data/formats/row_parser.hpp"
#include "runtime/data/input/split.hpp"
#include "runtime/data/scan/dictionary_maker.hpp"
#include "runtime/host/host.hpp"

namespace troupe {

/// What must be learned from the training data before the job's model can be built: its classes,
/// the widths of float slots that the feed gives no shape, its dictionary, and for a schedule the
/// number of rows. It must not move once it has looked.
class Scanner {
 public:
  static constexpr size_t kMaxClasses = 65536;
  static constexpr Batching kBatching{1, 256, std::nullopt};

  explicit Scanner(ScanSettings settings);

  /// Whether the model's shape is still unknown.
  bool wants_shape() const;
  /// Whether reading more tasks could still add to it.
  bool wants_more() const;
  /// Bad rows are left for training to report.
  void look(Disk& disk, const Window& window);
  /// For another survey to add.
  pb::Scan findings() const;
  /// If it is not of data that is `trained` on, only its names and triples matter.
  void add(const pb::Scan& scan, bool trained = true);
  /// For a reader whose records come packed. It may be null.
  Names* names() { return dictionary_.names(); }
  /// Writes the classes and widths into `input`. If a dictionary was wanted, it returns the
  /// `inherited` one with the findings added. The scanner cannot be used afterwards. Throws if
  /// there are too few classes or words.
  std::optional<pb::Dictionary> freeze(pb::Input& input, const pb::Dictionary& inherited);

 private:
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
