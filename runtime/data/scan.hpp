#pragma once

#include <set>
#include <stop_token>

#include "messages/wire.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// What must be learned from the training data before the job's model can be built: its classes,
/// and the widths of float slots that the feed gives no shape.
class Survey {
 public:
  static constexpr size_t kMaxClasses = 65536;

  explicit Survey(const pb::Job& job);

  /// Whether reading more tasks could still add to it.
  bool wants_more() const;
  /// Reads as much of a task as is needed. Bad rows are left for training to report.
  pb::Scan scan(const Host& host, const pb::Task& task, const std::stop_token& stop = {}) const;
  void add(const pb::Scan& scan);
  /// The job's input with the findings filled in. Throws if there are too few classes.
  pb::Input freeze() const;

 private:
  void note_label(const std::string& label);
  template <class Counts>
  void note_widths(const Counts& counts);

  pb::Input input_;
  bool wants_classes_;
  std::vector<uint32_t> widths_;
  std::set<std::string> labels_;
  std::string first_bad_row_;
};

}  // namespace troupe
