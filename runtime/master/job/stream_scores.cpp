#include "runtime/master/job/stream_scores.hpp"

namespace troupe {
namespace {

constexpr uint64_t kPartsOfScoreWindow = 8;

}  // namespace

StreamScores::StreamScores(uint64_t window) : window_(std::max<uint64_t>(window, 1)) {}

void StreamScores::add(const pb::MetricSums& sums) {
  if (sums.records() == 0) return;
  all_.merge(sums);
  if (parts_.empty() || parts_.back().records() > (window_ - 1) / kPartsOfScoreWindow)
    parts_.emplace_back(Metrics::kCoarse);
  parts_.back().merge(sums);
  drop_old_parts();
}

void StreamScores::drop_old_parts() {
  uint64_t records = 0;
  for (const Metrics& part : parts_) records += part.records();
  // A part goes only if the later ones fill the window without it.
  while (!parts_.empty() && records - parts_.front().records() >= window_) {
    records -= parts_.front().records();
    parts_.pop_front();
  }
}

pb::Scores StreamScores::recent() const {
  Metrics sum(Metrics::kCoarse);
  for (const Metrics& part : parts_) sum.merge(part.save());
  return sum.scores();
}

void StreamScores::save(pb::StreamProgress& progress) const {
  *progress.mutable_scored() = all_.save();
  progress.clear_recent();
  for (const Metrics& part : parts_) *progress.add_recent() = part.save();
}

void StreamScores::resume(const pb::StreamProgress& progress) {
  all_ = Metrics(Metrics::kCoarse);
  all_.merge(progress.scored());
  parts_.clear();
  for (const pb::MetricSums& part : progress.recent())
    parts_.emplace_back(Metrics::kCoarse).merge(part);
  drop_old_parts();
}

}  // namespace troupe
