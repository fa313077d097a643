#include "apps/cli/flags/job_flags.hpp"

#include <spdlog/spdlog.h>

#include "apps/cli/flags/spool_stdin.hpp"
#include "apps/cli/terminal/json.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "runtime/base/error.hpp"
#include "runtime/job/built_in_models.hpp"
#include "runtime/job/init_vectors.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/job/text_format.hpp"
#include "runtime/params/exchange/dispatcher.hpp"
#include "runtime/params/optimizers/optimizer.hpp"

namespace troupe::cli {
namespace {

/// Returns the flags that say what a job reads, and where it keeps its model and its state.
Flags file_flags() {
  std::string models;
  for (const BuiltInModel& model : built_in_models()) models.append(model.name).append(", ");
  return {
      {"--job", "FILE", "Read settings from this job file. Flags override them"},
      {"--model", "NAME|FILE",
       "The model to train (default: chosen to suit the data). One of:\n" + models +
           "or a graph file",
       "model"},
      {"--train", "PATH...", "Training data: files, folders or globs (plain or compressed)",
       "train"},
      {"--test", "PATH...", "Test data, on which the trained model is scored", "test"},
      {"--valid", "PATH...",
       "Validation data. Score the model on it after each pass, and keep\n"
       "the best model",
       "valid"},
      past_flag(),
      {"--patience", "N", "With --valid: stop after N passes with no improvement (default: 3)",
       "patience"},
      {"--output", "DIR", "Save the model in this folder, which may be a URL", "output"},
      {"--save-every-pass", "", "Also save the model after each pass, as pass-N under --output",
       "save_every_pass"},
      {"--init-from", "MODEL", "Continue training from this saved model", "init_from"},
      local_path({"--init-vectors", "FILE", "Start the embeddings from word2vec or NumPy vectors",
                  "init_vectors"}),
      local_path({"--state", "DIR",
                  "Keep checkpoints in this folder. If the job is interrupted,\n"
                  "repeat the same command to resume it"}),
      {"--checkpoint-every", "SECONDS", "The time between checkpoints (default: 30)",
       "checkpoint_seconds"},
      {"--max-failed-tasks", "N", "Skip up to N unreadable files or parts of files (default: 0)",
       "max_failed_tasks"},
      local_path({"--cache", "DIR|temp|off",
                  "Keep parsed records for later passes and jobs (default: off).\n"
                  "With --master, pass --cache cluster"}),
      cache_size_flag(),
  };
}

/// Returns the flags of a job that trains on records as they arrive.
Flags stream_flags() {
  return {
      {"--watch", "",
       "Keep training on the files that arrive in --train, or on an open\n"
       "stdin. --train kafka://HOST:PORT/TOPIC implies it",
       "stream.watch"},
      {"--stop-when-idle", "SECONDS",
       "With --watch: save and stop once nothing is new for this long", "stream.idle_seconds"},
      {"--save-every", "SECONDS", "With --watch: publish the model in --output at this interval",
       "stream.save_seconds"},
      {"--keep-versions", "N", "With --watch: how many published models are kept (default: 3)",
       "stream.keep_versions"},
      {"--hold-back", "SHARE",
       "With --watch and --valid: do not publish a model whose loss is\n"
       "higher than the last one's by this fraction (default: 0.02)",
       "stream.hold_back"},
      {"--score-window", "N",
       "With --watch: show the scores of the last N records (default: 100000)",
       "stream.score_window"},
      {"--max-bad-rate", "SHARE",
       "With --watch: the fraction of rows that may be bad (default: 0.01)", "stream.max_bad_rate"},
      {"--delete-trained", "", "With --watch: delete each file once no recovery can need it",
       "stream.delete_trained"},
      local_path({"--kafka-config", "FILE", "librdkafka's settings, such as those for TLS and SASL",
                  "stream.kafka_config"}),
      {"--kafka-group", "NAME",
       "The group to which trained offsets are committed (default: troupe)", "stream.kafka_group"},
      {"--allow-gaps", "", "Go on if Kafka has dropped messages that were not trained yet",
       "stream.allow_gaps"},
  };
}

/// Returns the flags that say how the model learns, and how large it is.
Flags learning_flags() {
  return {
      {"--passes", "N", "How many times to go through the training data", "passes"},
      {"--batch-size", "N", "How many records make a batch", "batch_size"},
      {"--optimizer", "NAME", "The optimiser: " + optimizer_names(), "optimizer.name"},
      {"--learning-rate,--lr", "RATE", "The optimiser's learning rate", "optimizer.learning_rate"},
      {"--dense-optimizer", "NAME", "Another optimiser for the dense weights",
       "dense_optimizer.name"},
      {"--dense-learning-rate", "RATE", "Another learning rate for the dense weights",
       "dense_optimizer.learning_rate"},
      {"--l2", "STRENGTH", "The strength of L2 regularisation", "optimizer.l2"},
      {"--schedule", "NAME", "Learning rate decay: constant, linear, cosine or exponential",
       "schedule"},
      {"--clip-norm", "LENGTH", "Scale each batch's gradient down to at most this L2 norm",
       "clip_norm"},
      {"--precision", "TYPE",
       "The numbers that dense layers multiply in training: float32\n"
       "(the default) or bf16, which is faster with AVX-512 BF16",
       "precision"},
      {"--kept-negatives", "SHARE",
       "The fraction of negative rows that was kept when the training\n"
       "data was sampled, such as 0.1. Predictions are corrected for it",
       "kept_negatives"},
      {"--min-count", "N", "Leave out words and ids that occur fewer than N times", "min_count"},
      {"--admit-after", "N",
       "Learn weights for an id only once it has occurred N times.\n"
       "Unlike --min-count, this does not read the data beforehand",
       "admit_after"},
      {"--evict-after", "N", "Forget an id that has not occurred in the last N records",
       "evict_after"},
      memory_flag(),
      {"--negatives", "N", "How many negative samples to draw, in models such as word2vec",
       "negatives"},
      {"--window", "N", "How many words on each side of a word are its word2vec context", "window"},
      {"--dim", "N", "The width of the embeddings", "dim"},
      {"--hidden", "N,N", "The width of each hidden layer", "hidden"},
      {"--seed", "N", "The random seed for shuffling and initial weights (default: 1)", "seed"},
      {"--set", "KEY=VALUE...",
       "Set any field of the job or its graph, as in optimizer.beta2=0.99"},
  };
}

/// Returns the flags that say how the work is divided, and what is reported about it.
Flags execution_flags() {
  return {
      {"--mode", "NAME",
       "How the updates of threads are combined: async (the default)\n"
       "applies each at once, sync adds them up in repeatable steps,\n"
       "and geo trains local copies and sends the differences",
       "mode"},
      {"--push-every", "N", "Combine N batches into one update (default: 1; in geo mode: 8)",
       "push_every"},
      {"--dense-every", "N",
       "Exchange the dense weights once for every N updates of the sparse rows\n"
       "(default: 1, and up to 32 for a large job on a cluster)",
       "dense_every"},
      {"--wire-precision", "TYPE",
       "On a cluster: send weights and gradients as float32 (default) or bf16", "wire_precision"},
      {"--sync-batches", "K",
       "A step of sync mode has K times --push-every batches\n"
       "(default: 4, and up to 64 for a large job)",
       "sync_batches"},
      {"--staleness", "N",
       "On a cluster: how many of a thread's own updates may be missing\n"
       "from the weights that it fetches (default: 1; in geo mode: 0)",
       "staleness"},
      {"--dispatcher", "NAME", "How dense weights are spread over shards: " + dispatcher_names(),
       "dispatcher"},
      {"--fetch", "A,B", "Log the values of these layers during training", "fetch"},
      {"--profile", "", "Show the time spent in each layer and each stage of the job", "profile"},
      {"--print-job", "", "Print all settings as a job file, and do not train"},
      json_flag(),
  };
}

}  // namespace

pb::Job asked_job(const Arguments& arguments, Disk& disk) {
  pb::Job asked;
  if (arguments.has("--job")) asked = read_text_file<pb::Job>(disk, arguments.text("--job"));
  overlay(asked, arguments.job());
  take_vectors_from_init_from(disk, asked);
  if (arguments.has("--cache")) asked.set_cache(arguments.text("--cache") != "off");
  return asked;
}

std::optional<pb::Job> job_of(const Arguments& arguments, const Host& host, pb::Job asked,
                              const std::function<pb::Job()>& last_job) {
  if (asked.has_stream()) throw UsageError("only troupe train and troupe launch run a stream");
  if (!last_job) asked = spooled(host.disk, std::move(asked));
  pb::Job job = resolve_job(
      host, asked,
      {.settings = arguments.all("--set"), .last_job = last_job, .check = check_signals});
  // The names of categories are held a few times over, and must leave the budget to the model.
  if (host.budget != nullptr && !job.has_max_name_bytes())
    job.set_max_name_bytes(host.budget->bytes() / 128);
  if (job.admit_after() > 1 && job.passes() >= job.admit_after()) {
    spdlog::warn(
        "each pass counts an id again, so {} passes admit every id with --admit-after {}\n  use "
        "--min-count to leave out the rare ones",
        job.passes(), job.admit_after());
  }
  if (!arguments.has("--print-job")) return job;
  print_job(arguments, std::move(job));
  return std::nullopt;
}

void print_job(const Arguments& arguments, pb::Job job) {
  // The dictionary is not printed, because it is loaded again from the model that the job starts
  // from.
  job.clear_dictionary();
  job.clear_choices();
  arguments.has("--json") ? print_json({{"job", to_text(job)}}) : print(to_text(job));
}

void require_training_files(const pb::Job& job) {
  if (job.train().empty()) throw UsageError("there is nothing to train on\n  pass --train PATH");
}

std::string state_of(const Arguments& arguments, const pb::Job& job) {
  std::string state = arguments.text("--state");
  if (arguments.has("--state") && state.empty()) throw UsageError("--state needs a folder");
  if (state.empty() && arguments.has("--checkpoint-every")) {
    throw UsageError("--checkpoint-every needs --state, or no checkpoint would be kept");
  }
  if (state.empty() && job.has_checkpoint_seconds())
    spdlog::warn("with no --state, no checkpoint is kept");
  return state;
}

std::string cache_of(const Arguments& arguments, const pb::Job& job) {
  std::string folder = job.cache() ? arguments.text("--cache", "temp") : "";
  if (job.cache() && (folder.empty() || folder == "cluster"))
    throw UsageError("without --master, --cache takes a folder, temp or off");
  if (!job.cache() && arguments.has("--cache-size")) throw UsageError("--cache-size needs --cache");
  return folder;
}

Flag cache_size_flag() {
  return {"--cache-size", "SIZE", "The most data that the cache holds (default: 16GiB)"};
}

Flags with_job_flags(Flags first) {
  for (const Flags& group : {file_flags(), stream_flags(), learning_flags(), execution_flags()})
    first.insert(first.end(), group.begin(), group.end());
  return with_input_flags(with_objective_flags(std::move(first)));
}

}  // namespace troupe::cli
