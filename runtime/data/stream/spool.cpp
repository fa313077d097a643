#include "runtime/data/stream/spool.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/codecs/decompress.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/input/row_joiner.hpp"
#include "runtime/data/stream/stream_source.hpp"

namespace troupe {
namespace {

constexpr std::string_view kUnsealedName = ".open";

bool is_delimited_row(const pb::Input& input, std::string_view line) {
  constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
  if (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
  const bool is_table = input.format().empty() || find_format(input.format()).is_table;
  return is_table && !trim(line).starts_with('{');
}

}  // namespace

bool is_header_line(const pb::Input& input, std::string_view line) {
  const Format& format = find_format(input.format());
  if (format.has_header && !format.is_table) return true;
  return is_delimited_row(input, line) && !input.no_header() && input.column_names().empty();
}

Spool::Spool(Disk& disk, std::string folder, pb::Input input, uint64_t first_number)
    : disk_(disk),
      folder_(std::move(folder)),
      input_(std::move(input)),
      next_number_(first_number) {
  disk_.make_folder(folder_);
  claim_ = disk_.lock(folder_);
  if (!claim_) {
    throw Error("{}: another troupe process is copying its stdin to this folder\n  end it first",
                folder_);
  }
  for (const std::string& name : disk_.list(folder_)) {
    if (name == kSpoolEndMarker) disk_.remove(join_path(folder_, name));
    if (const auto number = parse_id(name)) next_number_ = std::max(next_number_, *number + 1);
  }
  seal_leftovers();
}

void Spool::seal_leftovers() {
  const std::string path = join_path(folder_, kUnsealedName);
  const auto info = disk_.info(path);
  if (!info) return;
  // A crash can cut the last write short.
  const size_t whole = disk_.open(path, 0)->read_up_to(info->bytes).rfind('\n') + 1;
  if (whole < info->bytes)
    spdlog::warn("{}: the last line was cut short by a crash, and is left out", path);
  if (whole == 0) return disk_.remove(path);
  unsealed_ = disk_.append(path, whole);
  seal();
}

void Spool::add(std::string_view text) {
  pending_.append(text);
  if (has_read_start_ || read_start()) {
    size_t whole = csv_ ? 0 : pending_.rfind('\n') + 1;
    while (const auto end = end_of_record(whole)) whole = *end;
    write_pending(whole);
  }
  if (pending_.size() > LineReader::kMaxLineBytes) {
    throw Error("stdin: a line is longer than {} MiB\n  end each record with a newline",
                LineReader::kMaxLineBytes >> 20);
  }
}

bool Spool::read_start() {
  if (pending_.size() >= 4 && is_compressed(pending_))
    throw Error(
        "stdin: --watch needs lines of text, and this is compressed\n  decompress it first");
  pending_.erase(0, pending_.find_first_not_of("\r\n"));
  const std::string_view line = std::string_view(pending_).substr(0, pending_.find('\n'));
  if (line.size() == pending_.size()) return false;
  if (is_delimited_row(input_, line)) {
    const auto quotes = parse_quotes(input_.quotes());
    const std::string guessed(1, guess_delimiter(line));
    csv_.emplace(input_.has_delimiter() ? input_.delimiter() : guessed, quotes);
    if (csv_->allows_stray_quotes()) csv_.reset();
  }
  if (is_header_line(input_, line)) {
    const auto end = end_of_record(0);
    if (!end) return false;
    header_ = pending_.substr(0, *end);
    pending_.erase(0, *end);
  }
  has_read_start_ = true;
  return true;
}

std::optional<size_t> Spool::end_of_record(size_t start) {
  const std::string_view text = pending_;
  size_t end = start;
  for (uint64_t lines = 0; lines <= RowJoiner::kMaxLines; ++lines) {
    end = text.find('\n', end);
    if (end == std::string_view::npos) return std::nullopt;
    const std::string_view row = text.substr(start, end++ - start);
    if (!csv_ || row.size() >= RowJoiner::kMaxBytes || !csv_->goes_on(row)) break;
  }
  return end;
}

void Spool::write_pending(size_t bytes) {
  if (bytes == 0) return;
  if (!unsealed_) {
    unsealed_ = disk_.create(join_path(folder_, kUnsealedName));
    pending_.insert(0, header_);
    bytes += header_.size();
  }
  unsealed_->write(std::string_view(pending_).substr(0, bytes));
  unsealed_bytes_ += bytes;
  pending_.erase(0, bytes);
}

void Spool::seal() {
  if (!unsealed_) return;
  unsealed_->sync();
  unsealed_ = nullptr;
  unsealed_bytes_ = 0;
  disk_.rename(join_path(folder_, kUnsealedName),
               join_path(folder_, fmt::format("{:020}", next_number_++)));
}

void Spool::end() {
  if (!pending_.empty() && !pending_.ends_with('\n')) add("\n");
  write_pending(pending_.size());
  seal();
  abandon();
}

void Spool::abandon() { disk_.create(join_path(folder_, kSpoolEndMarker))->sync(); }

uint64_t Spool::stored_bytes() const {
  uint64_t bytes = 0;
  for (const std::string& name : disk_.list(folder_)) {
    if (const auto info = disk_.info(join_path(folder_, name))) bytes += info->bytes;
  }
  return bytes;
}

}  // namespace troupe
