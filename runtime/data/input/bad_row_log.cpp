#include "runtime/data/input/bad_row_log.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"

namespace troupe {

BadRowLog::BadRowLog(Disk& disk, uint64_t limit, const std::string& folder)
    : disk_(disk),
      limit_(limit),
      // The underscore keeps the copy from being read as data with the rest of its folder.
      path_(join_path(folder.empty() ? "." : folder, "_bad_rows.txt")) {}

void BadRowLog::add(const pb::BadRow& row) {
  constexpr uint64_t kLogged = 10;
  if (count_ >= limit_) {
    throw Error("{}\n  that is more than --max-bad-rows {}; the earlier ones are in {}",
                row.error(), limit_, path_);
  }
  if (++count_ <= kLogged) spdlog::warn("skipped {}", row.error());
  if (!copy_) copy_ = disk_.append(path_, bytes_);
  const std::string text = fmt::format("# {}\n{}\n", row.error(), row.text());
  copy_->write(text);
  bytes_ += text.size();
}

void BadRowLog::summarise() const {
  if (count_ > 0) spdlog::warn("bad rows skipped: {}; they are copied to {}", count_, path_);
}

}  // namespace troupe
