#include "apps/cli/status/views.hpp"
#include "tests/fixtures/checks.hpp"

namespace troupe::test {

TEST_CASE("a stream's status shows its lag and recent scores, and no percentage") {
  pb::ClusterStatus status;
  status.set_state(pb::ClusterStatus::RUNNING);
  CHECK_FALSE(cli::status_as_json(status).contains("stream"));
  CHECK_FALSE(cli::status_as_metrics(status) == Has{"troupe_stream_"});

  pb::StreamStatus& stream = *status.mutable_job()->mutable_stream();
  CHECK_FALSE(cli::status_as_metrics(status) == Has{"troupe_stream_recent_loss"});
  CHECK_FALSE(cli::status_as_metrics(status) == Has{"troupe_stream_model_age"});
  stream.set_lag_seconds(2.5);
  stream.set_waiting_offsets(1200);
  stream.set_model_age_seconds(4);
  stream.set_pinned_version(7);
  pb::StreamTotals& totals = *stream.mutable_totals();
  totals.set_held_back(3);
  totals.set_is_holding_back(true);
  totals.mutable_recent()->set_records(100);
  totals.mutable_recent()->set_loss(0.5);
  totals.mutable_recent()->set_auc(0.75);

  const std::string text = cli::status_as_text(status);
  CHECK(text ==
        Has{"lag         2.5 s\nwaiting     offsets: 1,200\nrecent      100 records: loss 0.5"});
  CHECK(text == Has{"model age   4.0 s\nmodels      held back: 3\n"});
  CHECK(text == Has{"pinned      version 7"});
  CHECK_FALSE(text == Has{"%"});

  const cli::Json json = cli::status_as_json(status).at("stream");
  CHECK(json.at("lag_seconds") == 2.5);
  CHECK(json.at("recent").at("auc") == 0.75);
  CHECK(json.at("holding_back") == true);

  const std::string metrics = cli::status_as_metrics(status);
  for (const std::string series : {"lag_seconds 2.5", "waiting_offsets 1200", "model_age_seconds 4",
                                   "recent_auc 0.75", "holding_back 1", "held_back_total 3"})
    CHECK(metrics == Has{"\ntroupe_stream_" + series});
  CHECK_FALSE(metrics == Has{"troupe_job_progress_ratio"});
}

}  // namespace troupe::test
