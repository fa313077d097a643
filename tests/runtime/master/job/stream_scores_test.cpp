#include "runtime/master/job/stream_scores.hpp"

#include "tests/fixtures/checks.hpp"

namespace troupe::test {
namespace {

/// Adds reports of two records each, which the model ranks rightly or wrongly.
void add_scored_pairs(StreamScores& scores, int pairs, bool rightly) {
  pb::Tally tally;
  tally.set_records(2);
  tally.set_loss(rightly ? 1 : 4);
  tally.add_positive_scores(rightly ? 0.75F : 0.25F);
  tally.add_negative_scores(rightly ? 0.25F : 0.75F);
  Metrics report(Metrics::kCoarse);
  report.add(tally);
  for (int i = 0; i < pairs; ++i) scores.add(report.save());
}

}  // namespace

TEST_CASE("a stream's recent scores forget old records, and its overall scores do not") {
  StreamScores scores(80);
  CHECK(scores.recent().records() == 0);
  add_scored_pairs(scores, 150, false);
  CHECK(scores.recent().auc() == 0);
  add_scored_pairs(scores, 50, true);
  CHECK(scores.recent().records() == 80);
  CHECK(scores.recent().loss() == 0.5);
  CHECK(scores.recent().auc() == 1);
  CHECK(scores.all().records() == 400);
  CHECK(scores.all().loss() == (150 * 4 + 50) / 400.0);
  CHECK(scores.all().auc() == 0.25);
}

TEST_CASE("a stream's scores go back to a checkpoint, and take a smaller window") {
  StreamScores scores(80);
  add_scored_pairs(scores, 20, false);
  add_scored_pairs(scores, 20, true);
  pb::StreamProgress checkpoint;
  scores.save(checkpoint);
  add_scored_pairs(scores, 7, true);
  scores.resume(checkpoint);
  CHECK(scores.all().records() == 80);
  CHECK(scores.recent().loss() == 1.25);

  StreamScores narrow(40);
  narrow.resume(checkpoint);
  CHECK(narrow.recent().records() == 40);
  CHECK(narrow.recent().loss() == 0.5);
}

}  // namespace troupe::test
