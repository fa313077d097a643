#include "runtime/master/cluster/job_record.hpp"

#include "runtime/base/error.hpp"
#include "runtime/job/resume_check.hpp"
#include "runtime/master/cluster/stream_log.hpp"
#include "runtime/storage/checkpoint.hpp"

namespace troupe {
namespace {

constexpr const char* kRecordKey = "job";
constexpr const char* kPlanKey = "job/plan";
/// The dictionary has a key of its own, because it can be large and all of a job's checkpoints
/// share it.
constexpr const char* kDictionaryKey = "job/dictionary";

}  // namespace

bool has_trained(const pb::Checkpoint* checkpoint) {
  if (checkpoint == nullptr) return false;
  const pb::Progress& progress = checkpoint->progress();
  return progress.summary().records_trained() + progress.metrics().records() > 0;
}

JobRecord::JobRecord(Ledger& ledger) : ledger_(ledger) {
  ledger.get(kRecordKey, record_);
  ledger.get(kDictionaryKey, dictionary_);
}

bool JobRecord::failed_untrained() const {
  return record_.state() == pb::JobRecord::FAILED && !has_trained(checkpoint());
}

std::optional<std::string> JobRecord::objection(const pb::Plan& plan) const {
  if (failed_untrained()) return std::nullopt;
  pb::Plan before;
  return ledger_.get(kPlanKey, before) ? difference(before, plan) : std::nullopt;
}

void JobRecord::begin(const pb::Plan& plan) {
  const auto lock = ledger_.together();
  fallen_back_ = false;
  pb::Plan before;
  // A stream that failed before it learnt anything starts anew, since its first records, from which
  // it took its columns, may have been the cause.
  const bool starts_anew = plan.job().has_stream() && failed_untrained();
  const bool resumes = !starts_anew && ledger_.get(kPlanKey, before) && !difference(before, plan);
  if (!resumes) {
    StreamLog::erase_all(ledger_);
    pb::JobRecord fresh;
    if (finished() != nullptr) *fresh.mutable_inherited() = *finished();
    record_ = std::move(fresh);
  }
  record_.set_state(pb::JobRecord::UNFINISHED);
  ledger_.put(kPlanKey, plan);
  resumes ? note_recovery() : save();
}

void JobRecord::note_recovery() {
  record_.set_recoveries(record_.recoveries() + 1);
  record_.set_fruitless_recoveries(record_.fruitless_recoveries() + 1);
  save();
  if (record_.fruitless_recoveries() <= kMaxFruitlessRecoveries) return;
  throw Error(
      "the job has gone back to the same checkpoint {} times\n  see why its shards or its master "
      "end: most often, they run out of memory",
      kMaxFruitlessRecoveries);
}

bool JobRecord::fall_back() {
  return record_.checkpoints_size() == 2 && !std::exchange(fallen_back_, true);
}

void JobRecord::add(pb::Checkpoint checkpoint) {
  const auto lock = ledger_.together();
  auto& kept = *record_.mutable_checkpoints();
  pb::Job& job = *checkpoint.mutable_progress()->mutable_job();
  // The names of categories are added during the first pass, and nothing else changes.
  if (kept.empty() || job.dictionary().names().size() != dictionary_.names().size()) {
    dictionary_ = job.dictionary();
    job.has_dictionary() ? ledger_.put(kDictionaryKey, dictionary_) : ledger_.erase(kDictionaryKey);
  }
  job.clear_dictionary();
  if (kept.size() == 2) kept.erase(kept.begin() + (fallen_back_ ? 1 : 0));
  fallen_back_ = false;
  kept.Add(std::move(checkpoint));
  record_.clear_inherited();
  record_.clear_fruitless_recoveries();
  save();
}

void JobRecord::end(bool failed) {
  const auto lock = ledger_.together();
  record_.set_state(failed ? pb::JobRecord::FAILED : pb::JobRecord::FINISHED);
  record_.clear_fruitless_recoveries();
  if (!failed) {
    ledger_.erase(kPlanKey);
    auto& kept = *record_.mutable_checkpoints();
    if (kept.size() == 2) kept.erase(kept.begin() + (fallen_back_ ? 1 : 0));
  }
  fallen_back_ = false;
  save();
}

void JobRecord::pause() {
  record_.clear_fruitless_recoveries();
  save();
}

void JobRecord::forget() {
  const auto lock = ledger_.together();
  StreamLog::erase_all(ledger_);
  record_.clear_checkpoints();
  ledger_.erase(kDictionaryKey);
  ledger_.erase(kPlanKey);
  save();
}

const pb::Checkpoint* JobRecord::checkpoint() const {
  const auto& kept = record_.checkpoints();
  return kept.empty() ? nullptr : &kept[fallen_back_ ? 0 : kept.size() - 1];
}

const pb::Checkpoint* JobRecord::oldest_checkpoint() const {
  return record_.checkpoints().empty() ? nullptr : &record_.checkpoints(0);
}

std::optional<pb::Job> JobRecord::stream() const {
  pb::Plan plan;
  if (failed_untrained() || !ledger_.get(kPlanKey, plan) || !plan.job().has_stream())
    return std::nullopt;
  return plan.job();
}

const pb::Checkpoint* JobRecord::finished() const {
  if (record_.state() == pb::JobRecord::FINISHED) return checkpoint();
  return record_.has_inherited() ? &record_.inherited() : nullptr;
}

pb::Job JobRecord::job_of(const pb::Checkpoint& checkpoint) const {
  pb::Job job = checkpoint.progress().job();
  if (dictionary_.ByteSizeLong() > 0) *job.mutable_dictionary() = dictionary_;
  return job;
}

pb::Prune JobRecord::kept() const {
  pb::Prune prune;
  for (const pb::Checkpoint& kept : record_.checkpoints()) *prune.add_kept() = kept.tables();
  if (record_.has_inherited()) *prune.add_kept() = record_.inherited().tables();
  return prune;
}

void JobRecord::save() { ledger_.put(kRecordKey, record_); }

std::optional<pb::Job> unfinished_stream(Disk& disk, const std::string& state) {
  if (state.empty() || !disk.info(join_path(state, "ledger"))) return std::nullopt;
  Ledger ledger(disk, state, 0);
  return JobRecord(ledger).stream();
}

void close_job(Disk& disk, const std::string& state) {
  Ledger ledger(disk, state, 0);
  JobRecord record(ledger);
  record.end(false);
  record.forget();
  pb::Prune nothing_kept;
  nothing_kept.set_epoch(ledger.raise_epoch());
  ledger.commit();
  prune_checkpoints(disk, state, {}, nothing_kept);
}

}  // namespace troupe
