#include "runtime/data/task_reader.hpp"

#include <array>

#include "runtime/data/decompress.hpp"
#include "runtime/error.hpp"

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

/// Such files would otherwise fail with a puzzling first row, or pass as text of strange words.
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
  if (trim(first_line).find('\r') != std::string_view::npos) {
    throw Error(R"({}:1: lines end with a carriage return alone{}  pass --pipe "tr '\r' '\n'")",
                path, '\n');
  }
}

}  // namespace

TaskReader::TaskReader(const Host& host, const pb::Input& input, pb::Task task, Labels labels,
                       Batching batching, std::stop_token stop)
    : task_(std::move(task)),
      batching_(batching),
      stop_(std::move(stop)),
      parser_(make_parser(input, labels)),
      piped_(!input.pipe().empty()),
      start_(std::max<uint64_t>(task_.begin(), 1) - 1),
      lines_(open(host, input), task_.path()) {
  if (task_.begin() > 0) {
    lines_.next();  // The previous task's last line.
    task_offset_ = start_ + lines_.position();
  }
}

std::unique_ptr<Source> TaskReader::open(const Host& host, const pb::Input& input) {
  const auto info = host.disk.info(task_.path());
  if (info && info->bytes != task_.file_bytes()) {
    throw Error(
        "{}: the file had {} bytes when the job started, and now has {}\n  start the job "
        "once the file is complete",
        task_.path(), task_.file_bytes(), info->bytes);
  }
  std::unique_ptr<Source> source =
      std::make_unique<CountedSource>(host.disk.open(task_.path(), start_), unbooked_bytes_);
  if (task_.begin() == 0) source = decompress(std::move(source), task_.path());
  if (!piped_) return source;
  return host.shell.pipe({input.pipe(), task_.path(), Seconds(input.pipe_timeout_seconds()), stop_},
                         std::move(source));
}

std::optional<Line> TaskReader::next_record() {
  while (!task_.has_end() || start_ + lines_.position() < task_.end()) {
    if (stop_.stop_requested()) throw Error("{}: reading was stopped", task_.path());
    auto line = lines_.next();
    if (!line && task_.has_end()) throw Error("{}: the file shrank as it was read", task_.path());
    if (!line) break;
    if (++line_number_ == 1 && task_.begin() == 0) refuse_unless_text(task_.path(), *line);
    // On any line, because files get joined.
    if (line->starts_with(kByteOrderMark)) line->remove_prefix(kByteOrderMark.size());
    if (parser_->holds_record(*line)) return Line{*line, line_number_};
  }
  return std::nullopt;
}

std::optional<Window> TaskReader::next() {
  Window window;
  window.path = task_.path();
  window.task_offset = task_offset_;
  window.piped = piped_;
  window.first_batch = batches_;
  window.batch_size = batching_.batch_size;

  size_t bytes = 0;
  while (const auto line = next_record()) {
    if (window.blocks.empty() || window.blocks.back() != lines_.block()) {
      window.blocks.push_back(lines_.block());
    }
    window.lines.push_back(*line);
    bytes += line->text.size();
    const bool full = window.lines.size() >= batching_.window_records || bytes >= kMaxWindowBytes;
    if (full && window.lines.size() % (batching_.batch_size * batching_.together) == 0) break;
  }
  if (window.lines.empty()) return std::nullopt;

  if (batching_.shuffle) batching_.shuffle->shuffle(std::span(window.lines));
  window.file_bytes = std::exchange(*unbooked_bytes_, 0);
  batches_ += window.batches();
  return window;
}

std::optional<Window> first_record(const Host& host, const pb::Input& input, const pb::Task& task) {
  return TaskReader(host, input, task, Labels::kRequired, {1, 1, std::nullopt}).next();
}

}  // namespace troupe
