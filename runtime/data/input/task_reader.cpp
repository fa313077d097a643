#include "runtime/data/input/task_reader.hpp"

#include "runtime/base/error.hpp"
#include "runtime/data/codecs/decompress.hpp"
#include "runtime/data/codecs/text_encoding.hpp"
#include "runtime/data/formats/find_layout.hpp"
#include "runtime/data/formats/row_splitter.hpp"
#include "runtime/data/input/file_start.hpp"
#include "runtime/data/input/parquet_tasks.hpp"
#include "runtime/data/input/remote_files.hpp"
#include "runtime/data/input/warn_once.hpp"
#include "runtime/data/kafka/kafka.hpp"
#include "runtime/host/input_gone.hpp"
#include "runtime/host/stream_watch.hpp"

namespace troupe {
namespace {

class CountedSource final : public Source {
 public:
  CountedSource(std::unique_ptr<Source> source, std::shared_ptr<uint64_t> total)
      : source_(std::move(source)), total_(std::move(total)) {}

  size_t read(std::span<char> buffer) override {
    const size_t count = source_->read(buffer);
    *total_ += count;
    return count;
  }

 private:
  std::unique_ptr<Source> source_;
  std::shared_ptr<uint64_t> total_;
};

/// Calls a function before each read. It lies below every decoder and buffer, so the function runs
/// only when they have all run out of bytes.
class AnnouncedSource final : public Source {
 public:
  AnnouncedSource(std::unique_ptr<Source> source, std::function<void()> before_read)
      : source_(std::move(source)), before_read_(std::move(before_read)) {}

  size_t read(std::span<char> buffer) override {
    before_read_();
    return source_->read(buffer);
  }

 private:
  std::unique_ptr<Source> source_;
  std::function<void()> before_read_;
};

/// Whether `lines` reach a table's first row, or already show that the table cannot be read.
bool reaches_first_row(const pb::Input& input, Labels labels, std::string_view lines) {
  try {
    const auto found = find_layout(input, labels, lines);
    return found && !trim(lines.substr(found->header_bytes)).empty();
  } catch (const Error&) {
    return true;
  }
}

/// Opens a task's file on this machine. Throws InputGone if it is not the file that was planned.
std::unique_ptr<Source> open_planned_file(Disk& disk, const pb::Task& task, uint64_t offset) {
  const auto info = disk.info(task.path());
  if (info && info->bytes != task.file_bytes()) {
    throw InputGone(
        "{}: the file had {} bytes when the job started on it, and now has {}\n  give the job a "
        "file only once it is complete",
        task.path(), task.file_bytes(), info->bytes);
  }
  try {
    return disk.open(task.path(), offset);
  } catch (const Error& error) {
    if (disk.info(task.path())) throw;
    throw InputGone("{}", error.what());
  }
}

/// Returns the layout of a Kafka task's rows. Only JSON lines can do without a stored one.
pb::TableLayout layout_of_messages(const pb::Task& task) {
  pb::TableLayout layout = task.layout();
  if (!task.has_layout()) layout.set_kind(pb::TableLayout::JSON_LINES);
  return layout;
}

}  // namespace

TaskReader::TaskReader(const Host& host, const pb::Input& input, pb::Task task, Labels labels,
                       Batching batching, std::stop_token stop, const EarlyWindows* early)
    : task_(std::move(task)),
      stop_(std::move(stop)),
      early_(early),
      labels_(labels),
      parser_(input, labels),
      wants_header_(find_format(input.format()).has_header),
      record_bytes_(find_format(input.format()).record_bytes),
      origin_{task_.path(), 0, !input.pipe().empty(), task_.has_first_record()},
      windows_(batching),
      start_(origin_.recordio ? task_.begin() : std::max<uint64_t>(task_.begin(), 1) - 1),
      number_(task_.first_record()) {
  std::unique_ptr<Source> source = open(host, input);
  if (task_.has_kafka()) {
    // Each message is one row, whatever it holds. So nothing is guessed from the first bytes, and
    // an open quote does not join a row to the next one.
    wants_header_ = false;
    if (find_format(input.format()).is_table)
      origin_.header = pack_layout(layout_of_messages(task_));
    parser_.use(origin_);
    lines_.emplace(std::move(source), task_.path());
    return;
  }
  if (task_.has_end_record()) {
    start_parquet(host, input, nullptr);
    return;
  }
  if (task_.begin() == 0) {
    const std::string start =
        (early_ != nullptr ? peek_without_waiting : peek_bytes)(source, kParquetStartBytes);
    origin_.recordio = start.starts_with(kRecordIoMagic);
    refuse_binary_formats(task_.path(), start);
    if (is_parquet(start)) {
      start_parquet(host, input,
                    is_local_parquet(host.disk, input, task_) ? nullptr : source.get());
      return;
    }
  }
  if (!origin_.recordio) {
    start_text(input, std::move(source));
    return;
  }
  chunks_.emplace(ChunkReader(std::move(source), task_.path(), start_),
                  task_.has_end() ? std::optional(task_.end()) : std::nullopt);
}

void TaskReader::require_table_format(std::string_view what) const {
  if (parser_.format().empty() || find_format(parser_.format()).is_table) return;
  throw Error("{}: it is {}, and this job reads {} files\n  for a new model, pass --format parquet",
              task_.path(), what, parser_.format());
}

void TaskReader::start_parquet(const Host& host, const pb::Input& input, Source* content) {
  require_table_format("Parquet");
  parquet_ = std::make_shared<ParquetRows>(
      content != nullptr ? ParquetFile(*content, task_.path())
                         : ParquetFile(host.disk, task_.path()),
      task_.has_end_record() ? std::optional(RowRange{task_.first_record(), task_.end_record()})
                             : std::nullopt,
      columns_to_read(input, labels_));
  wants_header_ = false;
  origin_.recordio = false;
  origin_.header = pack_layout(parquet_->layout());
  parser_.use(origin_);
}

void TaskReader::start_text(const pb::Input& input, std::unique_ptr<Source> source) {
  const bool is_table = find_format(input.format()).is_table;
  if (task_.begin() == 0) source = as_utf8_lines(std::move(source), task_.path());
  if (is_table && task_.begin() == 0) {
    const auto [start, whole] = take_first_lines(input, source);
    const size_t skipped = read_layout(input, std::string_view(start).substr(0, whole));
    number_ =
        static_cast<uint64_t>(std::ranges::count(std::string_view(start).substr(0, skipped), '\n'));
    source = std::make_unique<JoinedSource>(start.substr(skipped), std::move(source));
  } else if (is_table) {
    // Of the tables in text, only JSON lines are cut into several tasks.
    read_layout(input, "{}");
  }
  lines_.emplace(std::move(source), task_.path());
  if (task_.begin() == 0) return;
  // Skip the rest of the line that belongs to the previous task.
  while (next_text() && lines_->is_within_line()) continue;
  origin_.task_offset = start_ + lines_->position();
}

std::pair<std::string, size_t> TaskReader::take_first_lines(const pb::Input& input,
                                                            std::unique_ptr<Source>& source) {
  bool has_paused = false;
  std::string start = take_lines(*source, kLinesForLayout, [&](std::string_view text) {
    has_paused = early_ != nullptr &&
                 reaches_first_row(input, labels_, text.substr(0, text.rfind('\n') + 1)) &&
                 early_->watch.has_paused();
    return has_paused;
  });
  // A file that has fewer lines has ended, so its last line is whole even without a newline.
  const bool has_ended = !has_paused &&
                         std::cmp_less(std::ranges::count(start, '\n'), kLinesForLayout) &&
                         peek_bytes(source, 1).empty();
  const size_t whole = has_ended ? start.size() : start.rfind('\n') + 1;
  return {std::move(start), whole};
}

void TaskReader::hand_over_if_paused() {
  if (windows_.is_empty() || !early_->watch.has_paused()) return;
  if (const auto window = windows_.take(origin_, take_file_bytes())) early_->take(*window);
}

size_t TaskReader::read_layout(const pb::Input& input, std::string_view start) {
  std::optional<FoundLayout> found;
  try {
    found = find_layout(input, labels_, start);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw Error("{}: {}", task_.path(), error.what());
  }
  if (!found) return 0;
  wants_header_ = false;
  origin_.header = pack_layout(found->layout);
  parser_.use(origin_);
  if (found->layout.kind() == pb::TableLayout::DELIMITED)
    joiner_.emplace(csv_splitter_for(input, found->layout));
  if (const auto doubt = doubt_about_keys(input, labels_, found->layout))
    warn_once(task_.path() + ": " + *doubt);
  return found->header_bytes;
}

bool TaskReader::take_header(std::string_view line) {
  if (find_format(parser_.format()).is_table)
    return read_layout(parser_.input(), line) > 0 || origin_.header.empty();
  wants_header_ = false;
  origin_.header = line;
  parser_.use(origin_);
  joiner_.emplace(parser_.text());
  return true;
}

std::unique_ptr<Source> TaskReader::open(const Host& host, const pb::Input& input) {
  const Seconds patience(input.pipe_timeout_seconds());
  std::unique_ptr<Source> source = std::make_unique<CountedSource>(
      task_.has_kafka() ? open_kafka(host.disk, task_.kafka(), patience, stop_)
      : task_.remote()  ? open_remote(host, input, task_, stop_)
                        : open_planned_file(host.disk, task_, start_),
      unreported_bytes_);
  if (early_ != nullptr)
    source =
        std::make_unique<AnnouncedSource>(std::move(source), [this] { hand_over_if_paused(); });
  if (task_.begin() > 0 || task_.has_end_record() || task_.has_kafka()) return source;
  if (!origin_.piped) {
    return decompress(std::move(source), task_.path(),
                      wants_header_ && !input.no_header() && input.column_names().empty()
                          ? Headers::kSame
                          : Headers::kNone);
  }
  return host.shell.pipe({input.pipe(), task_.path(), patience, stop_},
                         decompress_for_pipe(std::move(source), task_.path()));
}

std::optional<std::string_view> TaskReader::next_text() {
  return record_bytes_ == 0 ? lines_->next() : lines_->next_piece(record_bytes_);
}

std::optional<Line> TaskReader::next_line() {
  const bool begins = !lines_->is_within_line();
  if (begins && task_.has_end() && start_ + lines_->position() >= task_.end()) return std::nullopt;
  auto line = next_text();
  if (!line && begins && task_.has_end())
    throw InputGone("{}: the file shrank as it was read", task_.path());
  if (!line) return std::nullopt;
  const uint64_t number = begins ? ++number_ : number_;
  if (joiner_) line = joiner_->complete(*line, *lines_, task_.path(), number_);
  // A byte-order mark can start any line, because files get concatenated.
  if (line->starts_with(kByteOrderMark)) line->remove_prefix(kByteOrderMark.size());
  return Line{*line, number};
}

std::optional<Line> TaskReader::next_of_chunks() {
  auto record = chunks_->next();
  if (record && number_ == 0 && holds_cell_rows(*record)) {
    require_table_format("a data frame");
    wants_header_ = false;
    origin_.header = *record;
    parser_.use(origin_);
    record = chunks_->next();
  }
  if (!record) return std::nullopt;
  if (number_++ == task_.first_record() && is_packed(*record)) {
    try {
      origin_.description = description_in(*record);
      described_input(origin_.description);
    } catch (const Error& error) {
      throw Error("{}: {}", task_.path(), error.what());
    }
    parser_.use(origin_);
  }
  return Line{*record, number_};
}

std::optional<Line> TaskReader::next_of_parquet() {
  const auto row = parquet_->next();
  return row ? std::optional(Line{*row, ++number_}) : std::nullopt;
}

std::optional<Line> TaskReader::next_record() {
  while (true) {
    if (stop_.stop_requested()) throw Error("{}: reading was stopped", task_.path());
    if (parquet_) return next_of_parquet();
    const auto line = lines_ ? next_line() : next_of_chunks();
    if (!line || parser_.is_packed(line->text)) return line;
    if (!parser_.text().holds_record(line->text)) continue;
    if (!wants_header_ || !take_header(line->text)) return line;
  }
}

uint64_t TaskReader::take_file_bytes() {
  if (!parquet_) return std::exchange(*unreported_bytes_, 0);
  const uint64_t bytes = task_.has_end() ? task_.end() - task_.begin() : task_.file_bytes();
  const auto done = static_cast<uint64_t>(parquet_->fraction_done() * static_cast<double>(bytes));
  return done - std::exchange(reported_bytes_, done);
}

uint32_t TaskReader::text_bytes(const Line& line) const {
  const auto size = static_cast<uint32_t>(line.text.size());
  // A packed record states its own size as text. The lower limit keeps a window's memory bounded
  // even if that size is wrong.
  return parser_.is_packed(line.text) ? std::max(text_bytes_of(line.text), size / 16) : size;
}

std::optional<Window> TaskReader::next() {
  if (early_ != nullptr) early_->watch.renew_patience();
  while (const auto line = next_record()) {
    const uint32_t bytes = text_bytes(*line);
    if (lines_    ? windows_.add(*line, bytes, lines_->block())
        : chunks_ ? windows_.add(*line, bytes, chunks_->payload())
                  : windows_.add(*line, bytes, parquet_->block())) {
      break;
    }
  }
  return windows_.take(origin_, take_file_bytes());
}

std::optional<Window> first_records(const Host& host, const pb::Input& input, const pb::Task& task,
                                    size_t count) {
  return TaskReader(host, input, task, Labels::kRequired, {1, count, std::nullopt}).next();
}

}  // namespace troupe
