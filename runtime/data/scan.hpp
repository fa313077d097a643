#pragma once

#include <set>

#include "messages/wire.pb.h"
#include "runtime/data/row_parser.hpp"
#include "runtime/data/split.hpp"
#include "runtime/host/host.hpp"

namespace troupe {

/// What must be learned from the training data before the job's model can be built: its classes,
/// and the widths of float slots that the feed gives no shape.
class Survey {
 public:
  static constexpr size_t kMaxClasses = 65536;
  static constexpr Batching kBatching{1, 256, std::nullopt};

  explicit Survey(const pb::Job& job);

  /// Whether reading more tasks could still add to it.
  bool wants_more() const;
  /// Bad rows are left for training to report.
  void look(Disk& disk, const Window& window);
  /// For another survey to add.
  pb::Scan findings() const;
  void add(const pb::Scan& scan);
  /// The job's input with the findings filled in. Throws if there are too few classes.
  pb::Input freeze() const;

 private:
  void note_label(const std::string& label);
  template <class Counts>
  void note_widths(const Counts& counts);

  pb::Input input_;
  std::optional<RowParser> parser_;
  bool wants_classes_;
  std::vector<uint32_t> widths_;
  std::set<std::string> labels_;
  std::string first_bad_row_;
};

/// The job's input after a scan on this thread.
pb::Input scanned_input(const Host& host, const pb::Job& job, const Tasks& tasks);

}  // namespace troupe
