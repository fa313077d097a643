#include "runtime/job/stream_request.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/mode.hpp"
#include "runtime/data/input/remote_files.hpp"
#include "runtime/data/input/remote_folder.hpp"
#include "runtime/data/input/urls.hpp"
#include "runtime/data/kafka/kafka.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/job/inherit.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/job/resume_check.hpp"
#include "runtime/job/validate.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

constexpr uint64_t kBadRowsOfStream = 100;
/// Each checkpoint of a stream may write all the names again.
constexpr uint64_t kNameBytesOfStream = 4 << 20;

bool reads_topic(const pb::Job& job) {
  return std::ranges::any_of(job.train(), [](const auto& path) { return is_kafka_url(path); });
}

void refuse_settings_of_fixed_jobs(const pb::Job& job) {
  const auto refuse = [](bool is_set, std::string_view what, std::string_view remedy) {
    if (is_set) throw UsageError("{} does not apply to a stream\n  {}", what, remedy);
  };
  refuse(job.passes() != 1, "--passes", "each record is trained once, so leave it out");
  refuse(job.schedule() != "constant", "--schedule", "a stream has no end, so leave it out");
  refuse(job.warm_up() != 0, "warm_up", "a stream has no end, so leave it out");
  refuse(job.cool_down(), "cool_down", "a stream has no end, so leave it out");
  refuse(!job.test().empty(), "--test", "pass --valid, or run troupe eval on the saved model");
  refuse(job.save_every_pass(), "--save-every-pass", "pass --save-every SECONDS");
  refuse(job.has_patience(), "--patience", "with --valid, a worse model is held back instead");
  refuse(job.min_count() > 1, "--min-count", "pass --admit-after");
  refuse(job.cache(), "--cache", "each record is read once, so leave it out");
  refuse(job.from_last_job(), "--continue", "save the last job's model, and pass --init-from");
  refuse(!job.past().empty(), "--past", "put each user's earlier items in a --history column");
}

void check_stream_flags(const Host& host, const pb::Job& job) {
  const pb::Stream& stream = job.stream();
  if (job.train().empty()) throw UsageError("there is nothing to watch\n  pass --train FOLDER");
  const bool is_topic = reads_topic(job);
  if (is_topic && job.train_size() > 1)
    throw UsageError("a Kafka topic must be the only --train of its job");
  if (is_topic) parse_kafka_url(job.train(0));
  if (is_topic && stream.has_kafka_config()) check_kafka_config(host.disk, stream.kafka_config());
  if (is_topic && !job.input().pipe().empty())
    throw UsageError("--pipe does not apply to a Kafka topic, whose messages are not files");
  if (!is_topic && (stream.has_kafka_config() || stream.has_kafka_group() || stream.allow_gaps()))
    throw UsageError("--kafka-config, --kafka-group and --allow-gaps need --train kafka://...");
  if (job.output().empty() && (stream.has_save_seconds() || stream.has_keep_versions()))
    throw UsageError("--save-every and --keep-versions need --output");
  if (stream.has_hold_back() && job.valid().empty()) throw UsageError("--hold-back needs --valid");
  if (!scheme_of(job.output()).empty() || RemoteFolder::at(host, job.output(), job.input())) {
    throw UsageError(
        "--output {}: a stream saves its models on a local or mounted disk\n  choose a folder "
        "there, and upload from it with troupe export --to copy",
        job.output());
  }
}

void set_stream_defaults(pb::Job& job) {
  job.mutable_stream()->set_watch(true);
  if (!job.has_max_bad_rows()) job.set_max_bad_rows(kBadRowsOfStream);
  if (!job.has_max_name_bytes()) job.set_max_name_bytes(kNameBytesOfStream);
  // These would otherwise come from the graph's defaults, or from the starting model.
  job.set_passes(1);
  job.set_schedule("constant");
  job.set_warm_up(0);
  job.set_cool_down(false);
  job.set_min_count(1);
}

/// Chooses the client for remote sources, and makes the others independent of the working folder.
void settle_sources(Disk& disk, pb::Job& job) {
  pb::Stream& stream = *job.mutable_stream();
  pb::Input& input = *job.mutable_input();
  const bool has_files = !reads_topic(job) && !stream.spooled();
  if (has_files) choose_storage(disk, job.train(), input);
  choose_storage(disk, job.valid(), input);
  if (input.has_storage()) complete_storage(*input.mutable_storage());
  if (stream.has_kafka_config()) stream.set_kafka_config(absolute_path(stream.kafka_config()));
  for (std::string& path : *job.mutable_train()) {
    const bool is_local = has_files && (!input.has_storage() || disk.info(path));
    if (!is_local && stream.delete_trained() && !stream.spooled())
      throw UsageError("{}: --delete-trained deletes only files on a local or mounted disk", path);
    if (is_local) path = absolute_path(path);
    if (is_local && path.size() > 1 && path.ends_with('/')) path.pop_back();
  }
}

}  // namespace

bool asks_for_stream(const pb::Job& asked) {
  if (asked.stream().watch() || reads_topic(asked)) return true;
  if (!asked.has_stream()) return false;
  throw UsageError(
      "--stop-when-idle, --save-every and the other settings of a stream need one\n  pass --watch, "
      "or --train kafka://HOST:PORT/TOPIC");
}

pb::Job stream_request(const Host& host, pb::Job asked, const std::vector<std::string>& settings) {
  asked = with_settings(std::move(asked), settings);
  refuse_settings_of_fixed_jobs(asked);
  check_stream_flags(host, asked);
  validate_stream(asked.stream());
  validate_checkpoint_interval(asked);
  set_stream_defaults(asked);
  asked = with_request(host.disk, std::move(asked), graph_settings(settings));
  settle_sources(host.disk, asked);
  return asked;
}

pb::Input known_input(Disk& disk, const pb::Job& request) {
  if (!request.has_init_from()) return request.input();
  pb::Job job = inheritance(read_model(disk, request.init_from()).job());
  overlay(job, request);
  return job.input();
}

pb::Job resumed_stream(const pb::Job& stored, const pb::Job& request) {
  pb::Job job = resumed_job(stored, request);
  *job.mutable_choices() = stored.choices();
  if (!job.has_staleness() && parse_mode(job.mode()) == Mode::kGeo) job.set_staleness(0);
  validate(job);
  return job;
}

}  // namespace troupe
