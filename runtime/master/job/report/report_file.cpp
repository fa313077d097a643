#include "runtime/base/error.hpp"
#include "runtime/master/job/report/report.hpp"
#include "runtime/storage/draft_file.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// Returns the text of the folder's report, or nothing if there is none. Throws if another file has
/// the report's name.
std::optional<std::string> read_report(Disk& disk, const std::string& path) {
  const auto info = disk.info(path);
  if (!info) return std::nullopt;
  if (info->kind == FileInfo::Kind::kFile) {
    std::string text = read_small_file(disk, path);
    if (text.find(kReportGenerator) != std::string::npos) return text;
  }
  throw Error("{} is not a report that troupe wrote, so it is left as it is", path);
}

}  // namespace

void write_report(Disk& disk, const std::string& folder, const std::string& html) {
  const std::string path = join_path(folder, kReportFile);
  const bool has_earlier = read_report(disk, path).has_value();
  try {
    DraftFile(disk, join_path(folder, ".report.draft")).write_as(path, html);
  } catch (const Error&) {
    if (has_earlier) disk.remove(path);
    throw;
  }
}

bool has_report_of(Disk& disk, const std::string& folder, const std::string& digest) {
  const auto text = read_report(disk, join_path(folder, kReportFile));
  return text && text->find(digest) != std::string::npos;
}

}  // namespace troupe
