#include "runtime/job/resume_check.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <google/protobuf/util/message_differencer.h>

#include <set>

#include "runtime/base/checksum.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/base/random.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/input/split.hpp"
#include "runtime/job/fit_graph.hpp"

namespace troupe {
namespace {

uint64_t hash_of_file(Disk& disk, const std::string& path) {
  const auto file = disk.open(path, 0);
  Checksum checksum;
  std::vector<char> buffer(256 << 10);
  while (const size_t count = file->read(buffer)) checksum.add({buffer.data(), count});
  return checksum.value();
}

/// Returns the fields that may change when a job resumes. The file lists are compared separately.
std::vector<const google::protobuf::FieldDescriptor*> changeable_fields() {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  for (const char* name :
       {"train", "test", "valid", "past", "threads", "workers", "staleness", "fetch", "fetch_every",
        "profile", "max_bad_rows", "checkpoint_seconds", "recovery_seconds", "task_attempts",
        "max_failed_tasks", "ramp_runs", "wire_precision", "max_name_bytes", "choices"}) {
    fields.push_back(pb::Job::GetDescriptor()->FindFieldByName(name));
  }
  return fields;
}

/// Returns `job` without the fields that may change when it resumes.
pb::Job essence_of(pb::Job job) {
  // With validation files the output must stay the same, because it may already hold the best pass.
  if (job.valid().empty()) job.clear_output();
  for (const auto* field : changeable_fields()) pb::Job::GetReflection()->ClearField(&job, field);
  job.clear_dictionary();
  job.clear_stream();
  // A graph's defaults have had their effect on the job's own fields.
  if (job.has_graph()) job.mutable_graph()->clear_defaults();
  job.mutable_input()->clear_pipe_timeout_seconds();
  // With a pipe command the cache setting must stay the same, because it decides the records'
  // hashes.
  if (job.input().pipe().empty()) job.clear_cache();
  // A job that starts from a model inherits these fields. Its own result may since have replaced
  // that model, so they can differ when the job is resolved again.
  if (job.from_last_job() || job.has_init_from()) {
    job.clear_partitions();
    job.mutable_input()->clear_classes();
  }
  return job;
}

/// Returns `now` as it would have been resolved by the troupe that stored `before`, which did not
/// yet fit a job to its data.
pb::Job as_in_version_1(pb::Job now, const pb::Job& before) {
  pb::Input& input = *now.mutable_input();
  if (now.choices().batch_size()) now.set_batch_size(before.batch_size());
  if (now.choices().learning_rate()) *now.mutable_optimizer() = before.optimizer();
  if (!input.numbers().empty()) drop_added_ranges(*now.mutable_graph());
  if (column_names(input) == column_names(before.input()))
    *input.mutable_columns() = before.input().columns();
  if (!before.has_shuffle_records() && now.shuffle_records() > before.shuffle_records())
    now.clear_shuffle_records();
  now.clear_cool_down();
  if (!before.has_clip_norm() && now.clip_norm() == now.graph().defaults().clip_norm())
    now.clear_clip_norm();
  input.clear_day_first();
  input.clear_ignore_by_initial();
  input.clear_more_missing_words();
  input.clear_numbers();
  input.clear_values();
  input.clear_value_divisor();
  return now;
}

std::optional<std::string> difference_of_jobs(const pb::Job& before, const pb::Job& now) {
  using google::protobuf::util::MessageDifferencer;
  std::string report;
  {
    MessageDifferencer differencer;
    differencer.set_message_field_comparison(MessageDifferencer::EQUIVALENT);
    differencer.ReportDifferencesToString(&report);
    if (differencer.Compare(essence_of(before), essence_of(now))) return std::nullopt;
  }
  constexpr size_t kMaxNamed = 6;
  std::vector<std::string> lines =
      absl::StrSplit(absl::StrReplaceAll(report, {{"modified: ", ""}}), '\n', absl::SkipEmpty());
  if (lines.size() > kMaxNamed) {
    lines.resize(kMaxNamed);
    lines.emplace_back("...");
  }
  return fmt::format("its settings differ: {}", fmt::join(lines, "; "));
}

std::optional<std::string> path_not_in(const Tasks& tasks, const Tasks& others) {
  std::set<std::string_view> known;
  for (const pb::Task& task : others) known.insert(task.path());
  for (const pb::Task& task : tasks) {
    if (!known.contains(task.path())) return task.path();
  }
  return std::nullopt;
}

std::optional<std::string> difference_of_files(const Tasks& before, const Tasks& now) {
  const auto same = [](const pb::Task& a, const pb::Task& b) {
    const bool same_file = a.has_stamp() && b.has_stamp() ? a.stamp() == b.stamp()
                                                          : a.begin() > 0 || a.path() == b.path();
    return same_file && a.file_bytes() == b.file_bytes() && a.begin() == b.begin();
  };
  const auto [was, is] = std::mismatch(before.begin(), before.end(), now.begin(), now.end(), same);
  if (was == before.end() && is == now.end()) return std::nullopt;
  if (was != before.end() && is != now.end() && was->path() == is->path()) {
    if (was->file_bytes() == is->file_bytes()) return is->path() + " has changed";
    return fmt::format("{} has changed: it had {} bytes, and now has {}", is->path(),
                       was->file_bytes(), is->file_bytes());
  }
  const auto added = path_not_in(now, before);
  const auto gone = path_not_in(before, now);
  if (added && gone) return fmt::format("its input had {}, and not {}", *gone, *added);
  if (added) return *added + " was not part of its input";
  return gone ? "its input also had " + *gone : "its files came in another order";
}

}  // namespace

void stamp_files(Disk& disk, pb::Plan& plan) {
  const pb::Job& job = plan.job();
  const bool replaced = !job.output().empty() &&
                        join_path(job.init_from(), "").starts_with(join_path(job.output(), ""));
  // A stream outlives the model that it started from.
  if (job.has_init_from() && !replaced && !job.has_stream()) {
    plan.set_parent_stamp(hash_of_file(disk, join_path(job.init_from(), "__model__")));
  }
  uint64_t budget = kMaxStampedBytes;
  for (Tasks* tasks : {plan.mutable_test(), plan.mutable_valid(), plan.mutable_train()}) {
    for (pb::Task& task : *tasks) {
      if (task.begin() > 0 || task.remote()) continue;
      if (task.file_bytes() <= budget) {
        budget -= task.file_bytes();
        task.set_stamp(hash_of_file(disk, task.path()));
      } else if (const auto info = disk.info(task.path())) {
        task.set_stamp(mix(info->changed));
      }
    }
  }
}

uint64_t hash_of_request(const pb::Job& asked, std::string_view more) {
  return stable_hash(essence_of(asked).SerializeAsString(), stable_hash(more));
}

pb::Job resumed_job(pb::Job before, const pb::Job& now) {
  // The troupe that stored a job with no `choices` had no warm-up.
  if (!before.has_choices() && !before.has_dense_warm_up()) before.set_dense_warm_up(0);
  pb::Job changed = now;
  pb::Job::GetReflection()->SwapFields(&before, &changed, changeable_fields());
  before.set_output(now.output());
  before.set_cache(now.cache());
  before.mutable_input()->set_pipe_timeout_seconds(now.input().pipe_timeout_seconds());
  if (before.has_stream() && now.has_stream()) {
    pb::Stream stream = now.stream();
    if (before.stream().has_layout()) *stream.mutable_layout() = before.stream().layout();
    *before.mutable_stream() = std::move(stream);
  }
  return before;
}

std::optional<std::string> difference_of_streams(const pb::Job& before, const pb::Job& now) {
  if (before.has_stream() != now.has_stream())
    return before.has_stream() ? "it trains on a stream" : "it does not train on a stream";
  if (before.stream().spooled() != now.stream().spooled())
    return before.stream().spooled() ? "it reads stdin" : "it does not read stdin";
  if (!std::ranges::equal(before.train(), now.train()))
    return fmt::format("it watches {}", fmt::join(before.train(), ", "));
  if (before.output() != now.output())
    return before.output().empty() ? "it has no --output" : "its --output is " + before.output();
  if (before.choices().request() != now.choices().request()) return "its settings differ";
  return std::nullopt;
}

std::optional<std::string> difference(const pb::Plan& before, const pb::Plan& now) {
  if (before.job().has_stream() || now.job().has_stream()) {
    if (auto stream = difference_of_streams(before.job(), now.job())) return stream;
    return difference_of_files(before.valid(), now.valid());
  }
  // A job keeps the size of step that it began with, even if troupe would now choose another.
  pb::Job asked = now.job();
  if (now.chose_sync_batches()) asked.set_sync_batches(before.job().sync_batches());
  if (now.chose_dense_every() || (before.chose_dense_every() && !asked.has_dense_every()))
    asked.set_dense_every(before.job().dense_every());
  if (!before.job().has_choices()) asked = as_in_version_1(std::move(asked), before.job());
  const bool same_request = before.job().has_choices() &&
                            before.job().choices().request() == now.job().choices().request();
  // The settings that troupe chooses follow from the files, so changed files are named first.
  if (auto train = difference_of_files(before.train(), now.train())) return train;
  if (auto settings = same_request ? std::nullopt : difference_of_jobs(before.job(), asked))
    return settings;
  if (before.has_parent_stamp() && now.has_parent_stamp() &&
      before.parent_stamp() != now.parent_stamp()) {
    return fmt::format("the model in {} has changed", now.job().init_from());
  }
  if (auto valid = difference_of_files(before.valid(), now.valid())) return valid;
  return difference_of_files(before.test(), now.test());
}

}  // namespace troupe
