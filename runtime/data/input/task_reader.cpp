#include "runtime/data/input/task_reader.hpp"

#include <array>

#include "runtime/base/error.hpp"
#include "runtime/data/codecs/decompress.hpp"
#include "runtime/data/input/remote_files.hpp"

namespace troupe {
namespace {

using namespace std::string_view_literals;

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

/// Throws if the first line shows that the file has an encoding or a format that needs a pipe
/// command. Such a file would otherwise fail with a puzzling first row, or be read as text with
/// strange words.
void refuse_unless_text(const std::string& path, std::string_view first_line) {
  struct Kind {
    std::string_view start, name, command;
  };
  static constexpr std::array kKinds{
      Kind{"\xff\xfe\0\0"sv, "UTF-32 text", "iconv -f UTF-32 -t UTF-8"},
      Kind{"\xff\xfe"sv, "UTF-16 text", "iconv -f UTF-16 -t UTF-8"},
      Kind{"\xfe\xff"sv, "UTF-16 text", "iconv -f UTF-16 -t UTF-8"},
      Kind{"BZh91AY&SY"sv, "compressed with bzip2", "bzcat"},
      Kind{"\xfd\x37zXZ"sv, "compressed with xz", "xzcat"},
      Kind{"PK\x03\x04"sv, "a zip archive", "funzip"}};
  for (const Kind& kind : kKinds) {
    if (first_line.starts_with(kind.start)) {
      throw Error("{}:1: the file is {}\n  pass --pipe '{}'", path, kind.name, kind.command);
    }
  }
  if (first_line.starts_with("PAR1")) {
    throw Error("{}:1: the file is Parquet\n  docs/input.md has a --pipe command that reads it",
                path);
  }
  if (trim(first_line).find('\r') != std::string_view::npos) {
    throw Error(R"({}:1: lines end with a carriage return alone{}  pass --pipe "tr '\r' '\n'")",
                path, '\n');
  }
}

}  // namespace

TaskReader::TaskReader(const Host& host, const pb::Input& input, pb::Task task, Labels labels,
                       Batching batching, std::stop_token stop)
    : task_(std::move(task)),
      stop_(std::move(stop)),
      parser_(input, labels),
      wants_header_(find_format(input.format()).has_header),
      record_bytes_(find_format(input.format()).record_bytes),
      origin_{task_.path(), 0, !input.pipe().empty(), task_.has_first_record()},
      windows_(batching),
      start_(origin_.recordio ? task_.begin() : std::max<uint64_t>(task_.begin(), 1) - 1),
      number_(task_.first_record()) {
  std::unique_ptr<Source> source = open(host, input);
  if (task_.begin() == 0) {
    std::string first = source->read_up_to(kRecordIoMagic.size());
    origin_.recordio = first == kRecordIoMagic;
    source = std::make_unique<JoinedSource>(std::move(first), std::move(source));
  }
  if (origin_.recordio) {
    chunks_.emplace(ChunkReader(std::move(source), task_.path(), start_),
                    task_.has_end() ? std::optional(task_.end()) : std::nullopt);
    return;
  }
  lines_.emplace(std::move(source), task_.path());
  if (task_.begin() > 0) {
    // Skip the rest of the line that belongs to the previous task.
    while (next_text() && lines_->is_within_line()) continue;
    origin_.task_offset = start_ + lines_->position();
  }
}

std::unique_ptr<Source> TaskReader::open(const Host& host, const pb::Input& input) {
  const auto info = task_.remote() ? std::nullopt : host.disk.info(task_.path());
  if (info && info->bytes != task_.file_bytes()) {
    throw Error(
        "{}: the file had {} bytes when the job started, and now has {}\n  start the job "
        "once the file is complete",
        task_.path(), task_.file_bytes(), info->bytes);
  }
  std::unique_ptr<Source> source =
      std::make_unique<CountedSource>(task_.remote() ? open_remote(host, input, task_, stop_)
                                                     : host.disk.open(task_.path(), start_),
                                      unreported_bytes_);
  if (task_.begin() == 0) source = decompress(std::move(source), task_.path());
  if (!origin_.piped) return source;
  return host.shell.pipe({input.pipe(), task_.path(), Seconds(input.pipe_timeout_seconds()), stop_},
                         std::move(source));
}

std::optional<std::string_view> TaskReader::next_text() {
  return record_bytes_ == 0 ? lines_->next() : lines_->next_piece(record_bytes_);
}

std::optional<Line> TaskReader::next_line() {
  const bool begins = !lines_->is_within_line();
  if (begins && task_.has_end() && start_ + lines_->position() >= task_.end()) return std::nullopt;
  auto line = next_text();
  if (!line && begins && task_.has_end())
    throw Error("{}: the file shrank as it was read", task_.path());
  if (!line) return std::nullopt;
  const uint64_t number = begins ? ++number_ : number_;
  if (begins && number == 1 && task_.begin() == 0) refuse_unless_text(task_.path(), *line);
  if (!origin_.header.empty()) line = complete(*line);
  // A byte-order mark can start any line, because files get concatenated.
  if (line->starts_with(kByteOrderMark)) line->remove_prefix(kByteOrderMark.size());
  return Line{*line, number};
}

std::string_view TaskReader::complete(std::string_view line) {
  constexpr uint64_t kMaxLines = 1000;
  constexpr size_t kMaxBytes = size_t{4} << 20;
  for (const uint64_t first = number_; parser_.text().goes_on(line); ++number_) {
    const bool has_room = number_ - first < kMaxLines && line.size() < kMaxBytes;
    const auto longer = has_room ? lines_->extend(line) : std::nullopt;
    if (!longer) {
      throw Error(
          "{}:{}: a quote opens a cell here, and is not closed within {} lines or {} MiB\n  "
          "within quotes, write a quote twice",
          task_.path(), first, kMaxLines, kMaxBytes >> 20);
    }
    line = *longer;
  }
  return line;
}

std::optional<Line> TaskReader::next_of_chunks() {
  const auto record = chunks_->next();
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

std::optional<Line> TaskReader::next_record() {
  while (true) {
    if (stop_.stop_requested()) throw Error("{}: reading was stopped", task_.path());
    const auto line = lines_ ? next_line() : next_of_chunks();
    if (!line || parser_.is_packed(line->text)) return line;
    if (!parser_.text().holds_record(line->text)) continue;
    if (!std::exchange(wants_header_, false)) return line;
    origin_.header = line->text;
    parser_.use(origin_);
  }
}

uint32_t TaskReader::text_bytes(const Line& line) const {
  const auto size = static_cast<uint32_t>(line.text.size());
  // A packed record states its own size as text. The lower limit keeps a window's memory bounded
  // even if that size is wrong.
  return parser_.is_packed(line.text) ? std::max(text_bytes_of(line.text), size / 16) : size;
}

std::optional<Window> TaskReader::next() {
  while (const auto line = next_record()) {
    const uint32_t bytes = text_bytes(*line);
    if (lines_ ? windows_.add(*line, bytes, lines_->block())
               : windows_.add(*line, bytes, chunks_->payload())) {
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
