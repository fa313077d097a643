#include "runtime/master/control/bad_row_writer.hpp"

namespace troupe {
namespace {

/// A stream's file is never cut short, so a recovery may repeat some rows in it.
void append_to_stream_file(Disk& disk, const std::string& path, std::string_view text) {
  if (text.empty()) return;
  const auto info = disk.info(path);
  uint64_t bytes = info ? info->bytes : 0;
  if (bytes >= BadRowWriter::kStreamFileBytes) {
    disk.rename(path, path.substr(0, path.rfind('.')) + ".1.txt");
    bytes = 0;
  }
  disk.append(path, bytes)->write(text);
}

}  // namespace

void BadRowWriter::flush() {
  std::string text = results_.take_bad_row_text();
  if (text.empty()) return;
  const BadRowCounter& rows = results_.bad_rows();
  Disk& disk = epoch_.context.host.disk;
  if (!write_ && results_.stream() != nullptr) {
    write_ = [&disk, path = rows.path()](std::string_view more) {
      append_to_stream_file(disk, path, more);
    };
  } else if (!write_) {
    // What an earlier epoch wrote after the checkpoint is cut off, since those rows come again.
    write_ = [file = std::make_shared<BadRowFile>(disk, rows.path(), rows.bytes() - text.size())](
                 std::string_view more) { file->append(more); };
  }
  append(std::move(text), [] {});
}

void BadRowWriter::when_written(const Callback& then) {
  flush();
  write_ ? append("", then) : then();
}

void BadRowWriter::append(std::string text, Callback then) {
  const size_t bytes = text.size();
  waiting_bytes_ += bytes;
  const auto written = [this, bytes, then = std::move(then)] {
    waiting_bytes_ -= bytes;
    then();
  };
  const auto failed = [this, bytes, update = epoch_.update](const std::string& why) {
    update([&] {
      waiting_bytes_ -= bytes;
      // A job that has failed may be saving its model, which a second failure would stop.
      if (!results_.has_failed()) throw Error("{}", why);
    });
  };
  epoch_.context.io.offload([write = write_, text = std::move(text)] { write(text); },
                            epoch_.guarded(written), failed);
}

void BadRowWriter::check_backlog() const {
  if (waiting_bytes_ <= kMaxBytes || results_.has_failed()) return;
  throw Error(
      "{}: bad rows are found faster than they can be copied to this file\n  check the input's "
      "--format, or choose an --output on a faster disk",
      results_.bad_rows().path());
}

}  // namespace troupe
