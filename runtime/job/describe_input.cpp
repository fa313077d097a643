#include "runtime/job/describe_input.hpp"

#include "runtime/base/error.hpp"
#include "runtime/data/input/split.hpp"
#include "runtime/data/input/task_reader.hpp"

namespace troupe {
namespace {

constexpr size_t kSampleRecords = 10'000;

/// Returns up to `count` records from the first training file that has any.
Window sample_of(const Host& host, const pb::Job& job, const pb::Input& input, size_t count) {
  if (job.train().empty()) {
    throw UsageError(
        "the columns are taken from the training data, but the job has no training data\n  pass "
        "--train PATH");
  }
  for (const pb::Task& file : whole_files(host, input, job.train())) {
    if (file.has_file_bytes() && file.file_bytes() == 0) continue;
    if (auto window = first_records(host, input, file, count)) return std::move(*window);
  }
  throw Error("{}: no records, only empty files or headers", job.train(0));
}

/// Returns the first row of the job's training data, whatever its format is.
Window first_row(const Host& host, const pb::Job& job) {
  // An input with no format finds rows without parsing them.
  pb::Input any;
  if (job.input().has_pipe()) any.set_pipe(job.input().pipe());
  if (job.input().has_storage()) *any.mutable_storage() = job.input().storage();
  any.set_pipe_timeout_seconds(job.input().pipe_timeout_seconds());
  return sample_of(host, job, any, 1);
}

std::string advice_on_format(const Window& first) {
  const Format* guess = guess_format(first.lines[0].text);
  const std::string_view name = !first.description.empty() ? "recordio"
                                : guess != nullptr         ? guess->name
                                                           : "";
  if (name.empty()) return "pass --format with one of " + format_names();
  return fmt::format(
      "{} looks like {}: pass {}", first.path, name,
      name == "multislot" ? "its description with --feed FILE" : fmt::format("--format {}", name));
}

}  // namespace

pb::Input converted_input(const Host& host, const pb::Job& job) {
  const Window first = first_row(host, job);
  if (!first.description.empty()) return described_input(first.description);
  if (!first.recordio)
    throw Error("{}: it is not a RecordIO file\n  {}", first.path, advice_on_format(first));
  throw Error(
      "{}: its records were not written by troupe convert, and may be Python pickles; the first is "
      "{}\n"
      "  if they are lines of text, name their --format; otherwise read them with a MasterClient",
      first.path, quote(first.lines[0].text));
}

void describe_input(const Host& host, pb::Job& job) {
  if (job.input().format().empty()) {
    throw UsageError("the input's format is not given\n  {}",
                     job.train().empty() ? "pass --format with one of " + format_names()
                                         : advice_on_format(first_row(host, job)));
  }
  check_options(job.input());
  const auto describe = find_format(job.input().format()).describe;
  if (describe == nullptr) return;
  describe(*job.mutable_input(),
           [&, bare = job.input()] { return sample_of(host, job, bare, kSampleRecords); });
}

}  // namespace troupe
