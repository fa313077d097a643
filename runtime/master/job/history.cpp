#include "runtime/master/job/history.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/storage/draft_file.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

std::string cells_of_scores(const pb::Scores& scores) {
  const auto cell = [](bool known, double value) {
    return known ? fmt::format("{:.6g}", value) : "";
  };
  return fmt::format("{},{},{}", cell(scores.has_loss(), scores.loss()),
                     cell(scores.has_auc(), scores.auc()),
                     cell(scores.has_accuracy(), scores.accuracy()));
}

}  // namespace

bool History::is_due(double seconds) const {
  const double last = samples_.empty() ? 0 : samples_.rbegin()->seconds();
  return seconds - last >= std::max(0.1, seconds / (kMaxSamples / 2.0));
}

// A full history drops the sample whose removal leaves the smallest gap. It drops the end of a pass
// only if there is no other choice.
void History::add(pb::Sample sample) {
  samples_.Add(std::move(sample));
  if (samples_.size() <= kMaxSamples) return;
  const auto worth = [&](int i) {
    return std::pair(samples_[i].ends_pass(),
                     samples_[i + 1].seconds() - samples_[i - 1].seconds());
  };
  int least = 1;
  for (int i = 2; i + 1 < samples_.size(); ++i) {
    if (worth(i) < worth(least)) least = i;
  }
  samples_.erase(samples_.begin() + least);
}

void History::add_validation(const pb::Scores& scores) {
  if (!samples_.empty()) *samples_.rbegin()->mutable_valid() = scores;
}

void write_history(Disk& disk, const std::string& folder, const History::Samples& samples) {
  std::string text =
      "seconds,pass,ends_pass,records_trained,loss,auc,accuracy,valid_loss,valid_auc,valid_"
      "accuracy\n";
  for (const pb::Sample& sample : samples) {
    text += fmt::format("{:.3f},{},{:d},{},{},{}\n", sample.seconds(), sample.pass(),
                        sample.ends_pass(), sample.records_trained(),
                        cells_of_scores(sample.train()), cells_of_scores(sample.valid()));
  }
  DraftFile(disk, join_path(folder, ".history.draft"))
      .write_as(join_path(folder, kHistoryFile), text);
}

}  // namespace troupe
