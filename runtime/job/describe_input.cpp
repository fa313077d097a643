#include "runtime/job/describe_input.hpp"

#include "runtime/base/error.hpp"
#include "runtime/data/formats/format_hint.hpp"
#include "runtime/data/formats/table_layout.hpp"
#include "runtime/data/input/split.hpp"
#include "runtime/data/input/task_reader.hpp"

namespace troupe {
namespace {

constexpr size_t kSampleRecords = 10'000;

void require_files(const pb::Job& job) {
  if (!job.train().empty()) return;
  throw UsageError(
      "the columns are taken from the training data, but the job has no training data\n  pass "
      "--train PATH");
}

Error no_records(const pb::Job& job) {
  return Error("{}: no records, only empty files or headers", job.train(0));
}

/// Returns up to `count` records from the first training file that has any.
Window sample_of(const Host& host, const pb::Job& job, const pb::Input& input, size_t count) {
  require_files(job);
  for (const pb::Task& file : whole_files(host, input, job.train(), Listing::kQuiet)) {
    if (file.has_file_bytes() && file.file_bytes() == 0) continue;
    if (auto window = first_records(host, input, file, count)) return std::move(*window);
  }
  throw no_records(job);
}

/// Returns the first rows of the job's training data, whatever its format is.
Window first_row(const Host& host, const pb::Job& job) {
  return sample_of(host, job, without_format(job.input()), kRowsForHint);
}

std::string advice_on_format(const Window& first) {
  const Format* guess = format_of_rows(first.lines);
  const std::string_view name = !first.description.empty() ? "recordio"
                                : guess != nullptr         ? guess->name
                                                           : "";
  if (name.empty()) return "pass --format with one of " + format_names();
  return fmt::format(
      "{} looks like {}: pass {}", first.path, name,
      name == "multislot" ? "its description with --feed FILE" : fmt::format("--format {}", name));
}

}  // namespace

pb::Input without_format(const pb::Input& input) {
  pb::Input any;
  if (input.has_pipe()) any.set_pipe(input.pipe());
  if (input.has_storage()) *any.mutable_storage() = input.storage();
  any.set_pipe_timeout_seconds(input.pipe_timeout_seconds());
  return any;
}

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

std::string format_of_files(const Host& host, const pb::Job& job) {
  const auto refuse = [](const std::string& advice) {
    return UsageError("the input's format is not given\n  {}", advice);
  };
  if (job.train().empty()) throw refuse("pass --format with one of " + format_names());
  const Window first = first_row(host, job);
  if (!first.description.empty()) return "recordio";
  if (holds_cell_rows(first.header)) return first.recordio ? "csv" : "parquet";
  const Format* by_row = guess_format(first.lines[0].text);
  const Format* by_name = first.piped ? nullptr : format_of_file_name(first.path);
  const std::string_view likely = by_row != nullptr ? by_row->name : "";
  // Criteo's logs are usually called .tsv too, but they start with a label and not with a header.
  const std::string_view row = first.lines[0].text;
  const bool is_criteo = likely == "criteo" && (row.starts_with("0\t") || row.starts_with("1\t"));
  if (by_name != nullptr) return std::string(is_criteo ? likely : by_name->name);
  const bool is_named = first.path.find('.', first.path.rfind('/') + 1) != std::string::npos;
  if (likely == "jsonl" || (likely == "fasttext" && is_named) ||
      (likely == "csv" && job.input().has_label()))
    return std::string(likely);
  // Cells between spaces look like running text, but that has no label to name.
  if ((likely == "text" || likely.empty()) && job.input().has_label()) return "csv";
  if (job.input().no_header() || !job.input().column_names().empty()) return "csv";
  throw refuse(advice_on_format(first));
}

RowSample TrainingSample::draw(const Paths& paths, SampleLimits limits) const {
  Tasks files;
  try {
    files = whole_files(host_, input_, paths, Listing::kQuiet);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    // A job can be printed without its files. Planning it will report that they are missing.
    RowSample none;
    none.counted_all = false;
    none.first_failure = error.what();
    return none;
  }
  return sample_rows(host_, input_, files, limits);
}

const RowSample& TrainingSample::all() {
  if (!all_) all_ = draw(paths_, {});
  return *all_;
}

RowSample TrainingSample::first_rows() const {
  if (!input_.pipe().empty() || input_.has_storage() || paths_.empty()) return {};
  return draw(Paths(paths_.begin(), paths_.begin() + 1), {.read_bytes = 64 << 10, .files = 2});
}

std::optional<uint64_t> TrainingSample::stored_bytes() const {
  if (paths_.empty()) return std::nullopt;
  try {
    uint64_t bytes = 0;
    for (const pb::Task& file : whole_files(host_, input_, paths_, Listing::kQuiet)) {
      if (!file.has_file_bytes()) return std::nullopt;
      bytes += file.file_bytes();
    }
    return bytes;
  } catch (const Error&) {
    // Planning the job will report the cause.
    return std::nullopt;
  }
}

void describe_input(const Host& host, pb::Job& job, TrainingSample& sample) {
  check_options(job.input());
  const Format& format = find_format(job.input().format());
  if (format.describe != nullptr) {
    format.describe(*job.mutable_input(),
                    [&, bare = job.input()] { return sample_of(host, job, bare, kSampleRecords); });
  }
  if (format.describe_table == nullptr) return;
  format.describe_table(*job.mutable_input(), [&]() -> const RowSample& {
    require_files(job);
    const RowSample& rows = sample.all();
    if (!rows.rows.empty()) return rows;
    throw rows.first_failure.empty() ? no_records(job) : Error("{}", rows.first_failure);
  });
}

}  // namespace troupe
