#include "runtime/data/input/bad_row_log.hpp"

#include <spdlog/spdlog.h>

#include <filesystem>

#include "runtime/base/error.hpp"

namespace troupe {

BadRowCounter::BadRowCounter(uint64_t limit, const std::string& folder)
    : limit_(limit),
      // The underscore keeps the file from being read as data with the rest of its folder.
      path_(join_path(folder.empty() ? "." : folder, "_bad_rows.txt")) {}

std::string BadRowCounter::add(const pb::BadRow& row) {
  constexpr uint64_t kLogged = 10;
  if (count_ >= limit_) {
    throw Error("{}\n  that is more than --max-bad-rows {}; the earlier ones are in {}",
                row.error(), limit_, path_);
  }
  if (++count_ <= kLogged) spdlog::warn("skipped {}", row.error());
  std::string text = fmt::format("# {}\n{}\n", row.error(), row.text());
  bytes_ += text.size();
  return text;
}

void BadRowCounter::summarise() const {
  if (count_ > 0) spdlog::warn("bad rows skipped: {}; they are copied to {}", count_, path_);
}

void BadRowFile::append(std::string_view text) {
  if (failure_) throw Error("{}", *failure_);
  if (text.empty()) return;
  try {
    if (!sink_) {
      // A log of events is read before its job has made the output folder.
      disk_.make_folder(std::filesystem::path(path_).parent_path());
      sink_ = disk_.append(path_, keep_);
    }
    sink_->write(text);
  } catch (const std::exception& exception) {
    failure_ = explain(exception);
    throw;
  }
}

}  // namespace troupe
