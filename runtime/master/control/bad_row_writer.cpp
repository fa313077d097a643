#include "runtime/master/control/bad_row_writer.hpp"

namespace troupe {

void BadRowWriter::flush() {
  std::string text = results_.take_bad_row_text();
  if (text.empty()) return;
  if (!file_) {
    // What an earlier epoch wrote after the checkpoint is cut off, since those rows come again.
    const BadRowCounter& rows = results_.bad_rows();
    file_ = std::make_shared<BadRowFile>(epoch_.context.host.disk, rows.path(),
                                         rows.bytes() - text.size());
  }
  append(std::move(text), [] {});
}

void BadRowWriter::when_written(const Callback& then) {
  flush();
  file_ ? append("", then) : then();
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
  epoch_.context.io.offload([file = file_, text = std::move(text)] { file->append(text); },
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
