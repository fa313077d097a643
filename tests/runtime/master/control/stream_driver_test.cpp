#include "tests/fixtures/samples.hpp"
#include "tests/runtime/master/control/fake_cluster.hpp"

namespace troupe::test {
namespace {

/// A cluster that watches the folder "data", which starts with two files. Each round has one file.
struct StreamCluster : FakeCluster {
  using FakeCluster::FakeCluster;

  Awaited<pb::Summary>& start_stream(const std::string& stream = "", const std::string& job = "") {
    return start_job(
        fmt::format("passes: 1 stream {{ watch: true round_tasks: 1 settle_seconds: 0.1 {} }} {}",
                    stream, job));
  }

  void run_for(int seconds) {
    for (int step = 0; step < 10 * seconds; ++step) {
      io.advance(std::chrono::milliseconds(100));
      settle();
    }
  }

  /// Waits for the next task. Throws if none comes within three seconds.
  pb::Lease next_task() {
    const std::optional<pb::Lease>& lease = ask_for_task(*worker);
    for (int step = 0; step < 30 && !lease; ++step) {
      io.advance(std::chrono::milliseconds(100));
      settle();
    }
    return lease.value();
  }

  void end_task(const pb::Lease& lease, pb::TaskRead read) {
    *read.mutable_lease() = lease;
    read.set_epoch(epoch());
    master->task_read(worker->id(), read);
    settle();
  }

  /// Finishes the next task as one batch of ten records, which have this mean loss.
  pb::Lease finish_task(double loss = 0.5, int bad_rows = 0) {
    pb::Lease lease = next_task();
    pb::Finished finished = finished_batch(lease, 0);
    finished.set_epoch(epoch());
    finished.mutable_sums()->set_loss(10 * loss);
    for (int row = 0; row < bad_rows; ++row) finished.add_bad_rows()->set_error("it is odd");
    master->finished(worker->id(), finished);
    pb::TaskRead read;
    read.set_batches(1);
    end_task(lease, read);
    return lease;
  }

  void lose_task() {
    pb::TaskRead read;
    read.set_failure("it is gone");
    read.set_gone(true);
    end_task(next_task(), read);
  }

  void take_checkpoint() {
    ask_for_checkpoint();
    settle();
  }

  bool has_committed_round(uint32_t round) {
    const auto store = disk.open_keys("state/ledger", KeyStore::Use::kLedger);
    return store->read(fmt::format("stream/round/{:010}", round)).has_value();
  }

  pb::StreamTotals totals() const { return status().job().stream().totals(); }
};

struct StatelessStreamCluster : StreamCluster {
  StatelessStreamCluster() : StreamCluster(false) {}
};

}  // namespace

TEST_CASE_FIXTURE(StreamCluster, "a stream's round is committed before its task is leased") {
  start_stream();
  const pb::Lease lease = next_task();
  CHECK(lease.input().path() == "data/a");
  CHECK(has_committed_round(1));
  CHECK_FALSE(has_committed_round(2));
  CHECK_FALSE(lease.ends_pass());
}

TEST_CASE_FIXTURE(StreamCluster, "a stream that waits is not stalled, and trains a later file") {
  start_stream();
  finish_task();
  finish_task();
  run_for(15);
  CHECK(status().job().stream().idle());
  CHECK_FALSE(status().job().stalled());
  disk.files["data/0"] = libsvm_rows(10);
  const pb::Lease lease = finish_task();
  CHECK(lease.input().path() == "data/0");
  CHECK(lease.stage().pass() == 3);
  CHECK(status().job().records_trained() == 30);
}

TEST_CASE_FIXTURE(StreamCluster, "a recovered stream repeats its rounds, and does not score them") {
  start_stream();
  finish_task();
  take_checkpoint();
  finish_task();
  disk.files["data/0"] = libsvm_rows(10);
  restart_master();
  settle();
  const pb::Lease again = finish_task();
  CHECK(again.input().path() == "data/b");
  CHECK(again.stage().pass() == 2);
  CHECK(finish_task().input().path() == "data/0");
  CHECK(status().job().records_trained() == 30);
  CHECK(totals().unscored_records() == 10);
  CHECK(totals().recent().records() == 20);
}

TEST_CASE_FIXTURE(StreamCluster, "a stream resumes in the middle of a round") {
  start_stream();
  report(next_task(), 0);
  take_checkpoint();
  restart_master();
  settle();
  const pb::Lease again = next_task();
  CHECK(again.input().path() == "data/a");
  CHECK(again.done_size() == 2);
}

TEST_CASE_FIXTURE(StreamCluster, "a stream deletes a file once both checkpoints are past it") {
  start_stream("delete_trained: true");
  finish_task();
  take_checkpoint();
  run_for(2);
  CHECK(disk.files.contains("data/a"));
  CHECK(has_committed_round(1));
  take_checkpoint();
  run_for(2);
  CHECK_FALSE(disk.files.contains("data/a"));
  CHECK_FALSE(has_committed_round(1));
  CHECK(disk.files.contains("data/b"));
}

TEST_CASE_FIXTURE(StreamCluster, "an idle stream saves and stops, and the same job resumes it") {
  const auto& first = start_stream("idle_seconds: 1");
  finish_task();
  finish_task();
  run_for(3);
  CHECK(first.reply.value().failure() == "");
  CHECK(first.reply.value().records_trained() == 20);
  CHECK_FALSE(shard0->got<pb::Save>().empty());
  CHECK(committed_record().state() == pb::JobRecord::UNFINISHED);
  CHECK_FALSE(has_committed_round(2));
  CHECK(master->jobs().stream_job().has_value());

  disk.files["data/c"] = libsvm_rows(10);
  const auto& second = start_stream("idle_seconds: 2");
  CHECK(finish_task().input().path() == "data/c");
  run_for(4);
  CHECK(second.reply.value().records_trained() == 30);
  CHECK(second.reply.value().train().records() == 30);
}

TEST_CASE_FIXTURE(StreamCluster, "a running stream takes the settings of a new submission") {
  const auto& first = start_stream();
  finish_task();
  finish_task();
  const auto& second = start_stream("idle_seconds: 1");
  run_for(3);
  CHECK(first.reply.value().records_trained() == 20);
  CHECK(second.reply.value().records_trained() == 20);
}

TEST_CASE_FIXTURE(StatelessStreamCluster, "a stream holds back a model that is clearly worse") {
  disk.files["held-out"] = libsvm_rows(10);
  start_stream("save_seconds: 0.01 hold_back: 0.1", R"(valid: "held-out")");
  const auto train_and_validate = [&](double loss) {
    const pb::Lease lease = next_task();
    io.advance(std::chrono::seconds(1));
    report(lease, 0);
    pb::TaskRead read;
    read.set_batches(1);
    end_task(lease, read);
    CHECK(finish_task(loss).input().path() == "held-out");
    return shard0->got<pb::Save>().size();
  };
  const size_t saves = train_and_validate(0.5);
  CHECK(saves > 0);
  CHECK(train_and_validate(0.56) == saves);
  CHECK(totals().is_holding_back());
  disk.files["data/c"] = libsvm_rows(10);
  CHECK(train_and_validate(0.54) == 2 * saves);
  CHECK_FALSE(totals().is_holding_back());
  CHECK(totals().held_back() == 1);
}

TEST_CASE_FIXTURE(StreamCluster, "a stream limits its bad rows as a rate") {
  // The job takes 2 + 0.0005 x 10,000 = 7 bad rows at once.
  const auto& summary = start_stream("max_bad_rate: 0.0005", "max_bad_rows: 2");
  finish_task(0.5, 7);
  CHECK_FALSE(summary.reply);
  SUBCASE("and fails when they come too fast") {
    finish_task(0.5, 1);
    CHECK(summary.reply.value().failure() == Has{"--max-bad-rate"});
  }
  SUBCASE("and takes more after enough good ones") {
    pb::Finished many = finished_batch(next_task(), 0);
    many.set_epoch(epoch());
    many.mutable_sums()->set_records(100'000);
    for (int row = 0; row < 40; ++row) many.add_bad_rows()->set_error("it is odd");
    master->finished(worker->id(), many);
    settle();
    CHECK_FALSE(summary.reply);
    CHECK(status().job().stream().bad_rows() == 47);
  }
}

TEST_CASE_FIXTURE(StreamCluster, "a stream sets its file of bad rows aside when that is full") {
  disk.files["./_bad_rows.txt"] = std::string(BadRowWriter::kStreamFileBytes, 'x');
  start_stream();
  finish_task(0.5, 1);
  CHECK(disk.files["./_bad_rows.txt"] == "# it is odd\n\n");
  CHECK(disk.files["./_bad_rows.1.txt"].size() == BadRowWriter::kStreamFileBytes);
}

TEST_CASE_FIXTURE(StreamCluster, "a stream skips files that are gone, but only ten in a row") {
  const auto& summary = start_stream();
  for (int file = 0; file < 9; ++file) disk.files[fmt::format("data/c{}", file)] = libsvm_rows(10);
  for (int file = 0; file < 10; ++file) lose_task();
  CHECK(totals().skipped_tasks() == 10);
  lose_task();
  CHECK(summary.reply.value().failure() == Has{"11 tasks in a row"});
}

TEST_CASE_FIXTURE(StreamCluster, "a stream waits out a missing folder, but not for ever") {
  const auto& summary = start_stream("idle_seconds: 2");
  finish_task();
  finish_task();
  disk.files.erase("data/a");
  disk.files.erase("data/b");
  run_for(10);
  CHECK_FALSE(summary.reply);
  CHECK(status().job().stream().has_source_failure());
  io.advance(std::chrono::seconds(600));
  settle();
  CHECK(summary.reply.value().failure() == Has{"--pipe-timeout"});
}

TEST_CASE_FIXTURE(StreamCluster, "cancelling a stream erases its rounds") {
  start_stream();
  next_task();
  master->jobs().cancel({});
  settle();
  CHECK_FALSE(has_committed_round(1));
  CHECK_FALSE(master->jobs().stream_job().has_value());
}

TEST_CASE_FIXTURE(FakeHost, "looking for an unfinished stream makes no ledger") {
  CHECK_FALSE(unfinished_stream(disk, "state").has_value());
  CHECK_FALSE(disk.info("state").has_value());
}

}  // namespace troupe::test
