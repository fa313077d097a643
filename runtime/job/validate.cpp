#include "runtime/job/validate.hpp"

#include "runtime/base/mode.hpp"
#include "runtime/base/require_within.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/records/loss_needs.hpp"
#include "runtime/job/stages/rate_schedule.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/metrics/fetched_values.hpp"
#include "runtime/params/exchange/dispatcher.hpp"
#include "runtime/params/optimizers/optimizer.hpp"

namespace troupe {
namespace {

void validate_input(const pb::Input& input) {
  require_within("the pipe timeout", input.pipe_timeout_seconds(), 0.001, 1e9);
  require_within("the number of --labels", input.labels_size(), 0, 256);
  for (const std::string& label : input.labels()) {
    if (std::ranges::count(input.labels(), label) > 1)
      throw UsageError("--labels lists {} twice", quote(label));
  }
  if (const Schema schema = schema_of(input);
      schema.id_slots.empty() && schema.float_slots.empty()) {
    throw UsageError("no column is used, apart from the label");
  }
}

void validate_loss_needs(const pb::Job& job) {
  const LossNeeds needs(job.graph());
  const Format& format = find_format(job.input().format());
  if (needs.label_kind != pb::Input::NONE && !format.has_labels) {
    throw UsageError("model {} needs labels, and {} files have none\n  try --model {}",
                     quote(job.graph().name()), format.name, format.usual_model);
  }
  if (needs.label_kind != pb::Input::CLASS && job.optimizer().name() == "downpour") {
    throw UsageError(
        "the optimizer downpour counts clicks, but model {} does not learn from click labels\n  "
        "choose another --optimizer",
        quote(job.graph().name()));
  }
  if (job.input().has_group() && (needs.has_classes || needs.label_kind == pb::Input::NUMBER))
    throw UsageError("--group gives the AUC within groups, which needs labels of yes and no");
  if (!needs.triple.empty() && job.min_count() > 1)
    throw UsageError("--min-count does not apply to triples");
  const auto reads_in_order = [](const pb::Layer& layer) {
    return layer.has_convolution() || layer.has_lstm() || layer.has_gru() ||
           layer.has_skip_gram() || layer.has_flatten();
  };
  if (job.input().ngrams() > 1 && std::ranges::any_of(job.graph().layer(), reads_in_order)) {
    throw UsageError("--ngrams is for bags of words, but model {} reads words in order",
                     quote(job.graph().name()));
  }
}

void validate_schedule(const pb::Job& job) {
  check_schedule(job);
  require_within("final_rate", job.final_rate(), 0, 1);
  require_within("warm_up", job.warm_up(), 0, 0.999);
  require_within("--clip-norm", job.clip_norm(), 0, 3e38);
  require_within("--patience", job.patience(), 1, 1e6);
  if (job.has_patience() && job.valid().empty()) throw UsageError("--patience needs --valid");
}

void validate_mode(const pb::Job& job) {
  if (parse_mode(job.mode()) == Mode::kGeo && job.optimizer().name() != "sgd") {
    throw UsageError("--mode geo trains with sgd, not {}\n  leave out --optimizer",
                     job.optimizer().name());
  }
  if (parse_mode(job.mode()) == Mode::kGeo && job.has_dense_optimizer())
    throw UsageError("--mode geo trains all weights with sgd\n  leave out --dense-optimizer");
  require_within("--push-every", job.push_every(), 1, 4096);
  require_within("--dense-every", job.dense_every(), 1, 1024);
  if (job.dense_every() > 1 && parse_mode(job.mode()) != Mode::kAsync) {
    throw UsageError("--dense-every is for async mode\n  in {} mode, pass --push-every instead",
                     job.mode());
  }
  if (job.wire_precision() != "float32" && job.wire_precision() != "bf16") {
    throw UsageError("--wire-precision must be float32 or bf16, not {}",
                     quote(job.wire_precision()));
  }
  if (job.wire_precision() == "bf16" && parse_mode(job.mode()) == Mode::kSync) {
    throw UsageError(
        "--wire-precision bf16 would make a sync job's model depend on where it runs\n  leave out "
        "--wire-precision or --mode");
  }
  require_within("the records of one group (batch size x --push-every x --dense-every)",
                 static_cast<double>(job.batch_size()) * batches_in_group(job), 1, 1 << 22);
  require_within("--sync-batches", job.sync_batches(), 1, 1024);
  require_within("--staleness", job.staleness(), 0, 16);
  require_within("the records of one run or step (batch size x --push-every x --sync-batches)",
                 static_cast<double>(job.batch_size()) * batches_together(job), 1, 1 << 22);
}

}  // namespace

void validate_checkpoint_interval(const pb::Job& job) {
  if (!job.has_checkpoint_seconds()) return;
  require_within("--checkpoint-every", job.checkpoint_seconds(), 0.001, 1e6);
}

void validate_stream(const pb::Stream& stream) {
  require_within("--stop-when-idle", stream.idle_seconds(), 0, 1e9);
  if (stream.has_save_seconds()) require_within("--save-every", stream.save_seconds(), 0.001, 1e9);
  require_within("--keep-versions", stream.keep_versions(), 1, 1000);
  require_within("--hold-back", stream.hold_back(), 0, 1e9);
  require_within("--score-window", static_cast<double>(stream.score_window()), 8, 1e15);
  require_within("--max-bad-rate", stream.max_bad_rate(), 0, 1);
  require_within("stream.first_records", static_cast<double>(stream.first_records()), 1, 1e9);
  require_within("stream.poll_seconds", stream.poll_seconds(), 0.0001, 1e6);
  require_within("stream.settle_seconds", stream.settle_seconds(), 0, 1e6);
  require_within("stream.forget_seconds", stream.forget_seconds(), 0, 1e9);
  require_within("stream.round_seconds", stream.round_seconds(), 0.0001, 1e6);
  require_within("stream.round_tasks", stream.round_tasks(), 1, 65536);
}

void validate(const pb::Job& job) {
  if (job.has_stream()) validate_stream(job.stream());
  require_within("passes", job.passes(), 1, 1e6);
  require_within("the batch size", job.batch_size(), 1, 1 << 20);
  require_within("shuffle_records", job.shuffle_records(), 1, 1 << 26);
  require_within("task_bytes", static_cast<double>(job.task_bytes()), 1, 0x1p32);
  require_within("partitions", job.partitions(), 1, 4096);
  require_within("--admit-after", job.admit_after(), 1, 1e9);
  require_within("fetch_every", job.fetch_every(), 1, 1e9);
  if (job.has_threads()) require_within("threads", job.threads(), 1, 1024);
  if (job.save_every_pass() && job.output().empty()) {
    throw UsageError("--save-every-pass needs --output");
  }
  require_within("--workers", job.workers(), 1, 4096);
  validate_checkpoint_interval(job);
  require_within("recovery_seconds", job.recovery_seconds(), 1, 1e6);
  require_within("task_attempts", job.task_attempts(), 1, 1000);
  if (job.precision() != "float32" && job.precision() != "bf16") {
    throw UsageError("--precision must be float32 or bf16, not {}", quote(job.precision()));
  }
  make_dispatcher(job.dispatcher(), job.partitions());
  validate_mode(job);
  validate_schedule(job);
  validate_loss_needs(job);
  validate_optimizer(job.optimizer());
  if (job.has_dense_optimizer()) validate_optimizer(job.dense_optimizer());
  validate_input(job.input());
  Fetch{job.fetch(), job.fetch_every(), job.graph()};
}

}  // namespace troupe
