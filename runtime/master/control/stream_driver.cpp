#include "runtime/master/control/stream_driver.hpp"

#include <spdlog/spdlog.h>

#include "runtime/job/stages/stages.hpp"
#include "runtime/job/stages/stream_stages.hpp"
#include "runtime/storage/model_versions.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {

StreamDriver::StreamDriver(const Epoch& epoch, RunningJob& running)
    : epoch_(epoch),
      running_(running),
      log_(epoch.context.ledger.get()),
      source_(epoch, running.job(), log_.marks()),
      publishing_began_(now()),
      logged_at_(now()) {
  if (!log_.rounds().empty()) account().replay_until(log_.rounds().rbegin()->first);
  const auto& record = epoch.membership.record;
  if (!record || record->checkpoint() == nullptr) return;
  const pb::Progress& progress = record->checkpoint()->progress();
  if (progress.stage().kind() != pb::Stage::TRAIN || !progress.has_metrics()) return;
  const auto round = log_.rounds().find(progress.stage().pass());
  if (round == log_.rounds().end()) {
    throw Error(
        "{}: the ledger lacks round {}, which its checkpoint was in\n  restore the state folder, "
        "or remove it to start anew",
        epoch.context.state, progress.stage().pass());
  }
  running.set_round(round->second.tasks());
  oldest_in_round_ = now();
}

void StreamDriver::start() {
  logged_records_ = running_.status().records_trained();
  tick(0);
  if (running_.job().output().empty()) return;
  const auto versions = std::make_shared<std::vector<uint64_t>>();
  epoch_.commit(
      [this, versions] {
        if (!versions->empty()) account().note_version_on_disk(versions->back());
      },
      [versions, &disk = epoch_.context.host.disk, output = running_.job().output(),
       gated = !running_.inputs().plan().valid().empty()] {
        gate_followers(disk, output, gated);
        *versions = list_versions(disk, output);
      });
}

StreamDriver::Step StreamDriver::next() {
  if (taking_) return Step::kWait;
  if (const auto round = log_.rounds().find(running_.stage().pass());
      round != log_.rounds().end()) {
    running_.set_round(round->second.tasks());
    if (!oldest_in_round_) oldest_in_round_ = now();
    return Step::kTrain;
  }
  if (is_due_to_publish()) {
    publishing_began_ = now();
    return Step::kPublish;
  }
  if (stopping_) return next_when_stopping();
  if (source_.is_ready()) poll(limit());
  return Step::kWait;
}

bool StreamDriver::is_due_to_publish() {
  if (!account().has_judged() && validates_starting_model(running_.inputs().plan())) return true;
  const bool is_time = settings().has_save_seconds() &&
                       now() - publishing_began_ >= Seconds(settings().save_seconds());
  return account().has_learnt_more() && (stopping_ || is_time);
}

StreamDriver::Step StreamDriver::next_when_stopping() {
  constexpr uint32_t kReleaseAttempts = 3;
  if (source_.is_busy()) return Step::kWait;
  if (epoch_.membership.record) {
    if (!std::exchange(has_last_checkpoint_, true)) return Step::kCheckpoint;
    if (safe_rounds_ < rounds_before(running_.stage())) {
      account().raise_revision();
      return Step::kCheckpoint;
    }
  }
  // A round that cannot be released now stays in the ledger, for when the job resumes.
  if (log_.rounds().empty() || failed_releases_ >= kReleaseAttempts) return Step::kFinish;
  poll({});
  return Step::kWait;
}

void StreamDriver::look_if_due() {
  if (look_is_due_ && !stopping_ && !taking_ && source_.is_ready()) poll({});
}

RoundLimit StreamDriver::limit() const {
  constexpr size_t kTasksForFeeder = 4;
  const size_t feeders = std::max<size_t>(epoch_.membership.roster().with(pb::FEEDER).size(), 1);
  const uint32_t most = std::max(settings().round_tasks(), 1U);
  return {.tasks = most,
          .bytes = round_bytes_,
          .least_tasks = static_cast<uint32_t>(std::min<size_t>(kTasksForFeeder * feeders, most))};
}

std::vector<pb::StreamRound> StreamDriver::rounds_to_release() const {
  constexpr size_t kMostAtOnce = 64;
  std::vector<pb::StreamRound> rounds;
  for (const auto& [number, round] : log_.rounds()) {
    if (number > safe_rounds_ || rounds.size() == kMostAtOnce) break;
    rounds.push_back(round);
  }
  return rounds;
}

void StreamDriver::poll(RoundLimit limit) {
  look_is_due_ = false;
  taking_ = limit.tasks > 0;
  source_.call(rounds_to_release(), limit,
               [this, takes = taking_](SourceCaller::Answer& answer) { take_in(answer, takes); });
}

void StreamDriver::take_in(SourceCaller::Answer& answer, bool takes) {
  pinned_ = answer.pinned;
  if (stopping_ && (answer.release_failure || !answer.news)) ++failed_releases_;
  if (!answer.news) {
    // The rounds stay until a poll has told which marks their release has made needless.
    taking_ = false;
    return quiet_since_.reset();
  }
  if (!answer.news->fatal.empty()) throw Error("{}", answer.news->fatal);
  news_ = std::move(*answer.news);
  account().note_source_losses(news_.changed_files, news_.lost_offsets);
  pb::StreamRound round;
  round.set_pass(running_.stage().pass());
  round.mutable_tasks()->Swap(&news_.tasks);
  const bool has_round = !round.tasks().empty();
  const bool has_changes = answer.released > 0 || !news_.marks.empty() || !news_.forgotten.empty();
  log_.add(std::move(round), std::exchange(news_.marks, {}), std::exchange(news_.forgotten, {}));
  log_.erase_until(answer.released);
  if (has_round) {
    quiet_since_.reset();
    round_taken_ = now();
    oldest_in_round_ = news_.oldest_taken;
    return epoch_.commit([this] { taking_ = false; });
  }
  if (has_changes) epoch_.commit([] {});
  if (takes) note_nothing_taken();
}

void StreamDriver::note_nothing_taken() {
  taking_ = false;
  source_.pause(Seconds(settings().poll_seconds()));
  if (news_.waiting_files + news_.waiting_offsets > 0) return quiet_since_.reset();
  // A checkpoint shows that the job has recovered, even though it has nothing to train.
  if (!std::exchange(has_been_idle_, true)) account().raise_revision();
  if (!quiet_since_) quiet_since_ = now();
  const bool is_idle =
      settings().has_idle_seconds() && now() - *quiet_since_ >= Seconds(settings().idle_seconds());
  stopping_ = news_.ended || is_idle;
  if (news_.ended) {
    spdlog::info("the input has ended, so the job stops");
  } else if (is_idle) {
    spdlog::info("nothing has arrived for {:g} s, so the job stops", settings().idle_seconds());
  }
}

void StreamDriver::end_round() {
  const uint32_t round = running_.stage().pass();
  log_.note_skipped(round, running_.stage_run().skipped_tasks());
  oldest_in_round_.reset();
  const std::optional<Time> taken = std::exchange(round_taken_, std::nullopt);
  const double seconds = taken ? Seconds(now() - *taken).count() : 0;
  if (const double bytes = running_.stage_run().input_bytes(); seconds > 0 && bytes > 0) {
    constexpr double kMostBytes = 1e15;
    round_bytes_ = static_cast<uint64_t>(
        std::clamp(bytes / seconds * settings().round_seconds(), 1.0, kMostBytes));
  }
  if (epoch_.membership.record) return;
  // A job with no state cannot recover. It releases only its own copy of stdin, and makes the user
  // no promise about other input.
  safe_rounds_ = round;
  if (!settings().spooled()) log_.erase_until(round);
}

void StreamDriver::publish(Callback then) {
  const auto published = std::make_shared<bool>(false);
  epoch_.commit(
      [this, published, then = std::move(then)] {
        account().note_publication(*published);
        if (*published) version_taken_ = publishing_began_;
        then();
      },
      [published, &disk = epoch_.context.host.disk, folder = running_.stage().folder(),
       model = running_.results().model(), output = running_.job().output(),
       version = account().totals().version(), keep = settings().keep_versions()] {
        commit_model(disk, folder, model);
        *published = publish_version(disk, output, version, keep);
      });
}

void StreamDriver::note_checkpoints(std::optional<Time> began) {
  const JobRecord& record = *epoch_.membership.record;
  if (record.checkpoint() == nullptr) return;
  if (began && has_trained(record.checkpoint())) checkpoint_taken_ = began;
  safe_rounds_ = rounds_before(record.oldest_checkpoint()->progress().stage());
  // The older checkpoint still needs some rounds, so one more is taken even if the job is idle.
  if (safe_rounds_ < rounds_before(record.checkpoint()->progress().stage()))
    account().raise_revision();
}

void StreamDriver::describe(pb::Status& status) const {
  const auto age = [this](Time time) { return std::max(Seconds(now() - time).count(), 0.0); };
  pb::StreamStatus& stream = *status.mutable_stream();
  const std::optional<Time> oldest = oldest_in_round_ ? oldest_in_round_ : news_.oldest_waiting;
  stream.set_lag_seconds(oldest ? age(*oldest) : 0);
  stream.set_waiting_files(news_.waiting_files);
  stream.set_waiting_bytes(news_.waiting_bytes);
  stream.set_waiting_offsets(news_.waiting_offsets);
  const bool only_versions =
      !epoch_.membership.record || pinned_ || !running_.inputs().plan().valid().empty();
  if (const auto taken = only_versions ? version_taken_ : checkpoint_taken_)
    stream.set_model_age_seconds(age(*taken));
  if (pinned_) stream.set_pinned_version(*pinned_);
  if (!source_.failure().empty()) stream.set_source_failure(source_.failure());
}

void StreamDriver::tick(uint32_t seconds) {
  constexpr uint32_t kSecondsBetweenLines = 10;
  epoch_.wait(Seconds(1), [this, seconds] {
    look_is_due_ = true;
    if (seconds + 1 == kSecondsBetweenLines) log_progress();
    tick((seconds + 1) % kSecondsBetweenLines);
  });
}

void StreamDriver::log_progress() {
  pb::Status status = running_.status();
  describe(status);
  const uint64_t records = status.records_trained();
  const uint64_t more = records - std::exchange(logged_records_, records);
  const double seconds = Seconds(now() - std::exchange(logged_at_, now())).count();
  if (more == 0) return;
  const pb::StreamStatus& stream = status.stream();
  spdlog::info("{} records, {:.0f} a second{}, lag {:.1f} s{}", records,
               static_cast<double>(more) / seconds,
               status.has_scores() ? ", recent " + troupe::describe(status.scores()) : "",
               stream.lag_seconds(),
               stream.has_model_age_seconds()
                   ? fmt::format(", model age {:.1f} s", stream.model_age_seconds())
                   : "");
  const auto advice = advice_on_loss(running_.job(), status.scores().loss());
  if (advice && loss_warnings_.allows(now())) spdlog::warn(*advice);
}

}  // namespace troupe
