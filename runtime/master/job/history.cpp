#include "runtime/master/job/history.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/storage/draft_file.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

std::string history_cell(bool known, double value) {
  return known ? fmt::format("{:.6g}", value) : "";
}

std::string cells_of_scores(const pb::Scores& scores) {
  return fmt::format("{},{},{}", history_cell(scores.has_loss(), scores.loss()),
                     history_cell(scores.has_auc(), scores.auc()),
                     history_cell(scores.has_accuracy(), scores.accuracy()));
}

/// A column of validation scores that the file has only if the job measured them.
struct FurtherColumn {
  const char* name;
  bool (pb::Scores::*is_known)() const;
  double (pb::Scores::*value)() const;
};

std::vector<FurtherColumn> further_columns(const History::Samples& samples) {
  std::vector<FurtherColumn> columns{
      {"valid_recall_at_10", &pb::Scores::has_recall_at_10, &pb::Scores::recall_at_10},
      {"valid_ndcg_at_10", &pb::Scores::has_ndcg_at_10, &pb::Scores::ndcg_at_10},
      {"valid_group_auc", &pb::Scores::has_group_auc, &pb::Scores::group_auc}};
  std::erase_if(columns, [&](const FurtherColumn& column) {
    return std::ranges::none_of(samples, column.is_known, &pb::Sample::valid);
  });
  return columns;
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
      "accuracy";
  const std::vector<FurtherColumn> further = further_columns(samples);
  for (const FurtherColumn& column : further) text += fmt::format(",{}", column.name);
  text += '\n';
  for (const pb::Sample& sample : samples) {
    text += fmt::format("{:.3f},{},{:d},{},{},{}", sample.seconds(), sample.pass(),
                        sample.ends_pass(), sample.records_trained(),
                        cells_of_scores(sample.train()), cells_of_scores(sample.valid()));
    for (const FurtherColumn& column : further)
      text +=
          ',' + history_cell((sample.valid().*column.is_known)(), (sample.valid().*column.value)());
    text += '\n';
  }
  DraftFile(disk, join_path(folder, ".history.draft"))
      .write_as(join_path(folder, kHistoryFile), text);
}

}  // namespace troupe
