// The part of RunningJob that draws the conclusions of a finished stage.

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/master/job/running_job.hpp"
#include "runtime/nn/network.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {

void RunningJob::end_stage() {
  open_ = false;
  const bool reads_records =
      stage_.kind() == pb::Stage::TRAIN || stage_.kind() == pb::Stage::EVALUATE;
  if (reads_records && metrics_.records() == 0) {
    throw Error("{}: the input has no usable records", stage_name(stage_));
  }
  if (const auto advice = advice_on_pairs(metrics_.scores().words(), metrics_.examples());
      advice && (stage_.pass() <= 1 || stage_.kind() != pb::Stage::TRAIN)) {
    spdlog::warn("{}: {}", stage_name(stage_), *advice);
  }
  switch (stage_.kind()) {
    case pb::Stage::SCAN:
      end_scan();
      break;
    case pb::Stage::TRAIN:
      end_pass();
      break;
    case pb::Stage::EVALUATE:
      stage_.part() == pb::Stage::VALID ? end_validation()
                                        : void(*summary_.mutable_test() = metrics_.scores());
      break;
    case pb::Stage::SAVE:
      end_save();
      break;
  }
  if (job().profile()) {
    add_timing(*summary_.mutable_stage_timings(),
               stage_.kind() == pb::Stage::TRAIN ? "train" : stage_name(stage_),
               meter_.elapsed(clock_.now()).count());
  }
}

void RunningJob::end_scan() {
  if (next_stage(plan_, stage_, 0)->kind() == pb::Stage::SCAN) return;
  apply_findings(scanner_, *plan_.mutable_job());
  if (!job().input().classes().empty()) {
    spdlog::info("classes: {}", list_names(schema_of(job().input()).classes));
  }
  const pb::Dictionary& dictionary = job().dictionary();
  if (!dictionary.ids().empty())
    spdlog::info("the vocabulary has {} entries", dictionary.ids_size());
  if (dictionary.too_many_triples() && plan_.test_size() + plan_.valid_size() > 0) {
    throw Error("ranks cannot be filtered by more than {} triples\n  leave out --test and --valid",
                DictionaryMaker::kMaxTriples);
  }
}

void RunningJob::end_validation() {
  const pb::Scores scores = metrics_.scores();
  history_.add_validation(scores);
  const bool best = !summary_.has_valid() || is_better(scores, summary_.valid());
  spdlog::info("validation after pass {}: {}{}", stage_.pass(), describe(scores),
               best ? "  (the best so far)" : "");
  if (!best) return;
  summary_.set_best_pass(stage_.pass());
  *summary_.mutable_valid() = scores;
  summary_.clear_test();
}

void RunningJob::end_save() {
  *model_.mutable_job() = job();
  model_.mutable_job()->clear_output();
  model_.mutable_job()->clear_from_last_job();
  model_.clear_tables();
  for (const pb::TableSpec& table : tables_of(job().graph(), job().input()))
    *model_.add_tables() = table;
  model_.set_passes(summary_.passes());
  model_.set_records_trained(summary_.records_trained());
  model_.clear_test();
  model_.clear_valid();
  if (stage_.folder() != job().output()) return;
  if (summary_.has_test()) *model_.mutable_test() = summary_.test();
  if (summary_.has_valid()) *model_.mutable_valid() = summary_.valid();
  summary_.set_model_digest(model_digest(model_));
}

void RunningJob::end_pass() {
  take_sample(true);
  const pb::Status last = status();
  *summary_.mutable_train() = last.scores();
  summary_.set_passes(stage_.pass());
  summary_.set_records_trained(summary_.records_trained() + metrics_.records());
  summary_.set_train_seconds(elapsed());
  if (last.scores().has_words())
    summary_.set_words_trained(summary_.words_trained() + last.scores().words());
  spdlog::info("pass {} of {}: {} records, {:.0f} a second, {}", stage_.pass(), job().passes(),
               metrics_.records(), last.records_per_second(), describe(last.scores()));
  if (const auto advice = label_order_.advice(); advice && stage_.pass() == 1)
    spdlog::warn(*advice);
  if (const auto advice = advice_on_loss(job(), last.scores().loss())) spdlog::warn(*advice);
}

}  // namespace troupe
