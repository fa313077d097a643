#include "runtime/host/temp_folder.hpp"

#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <tuple>
#include <vector>

#include "runtime/host/machine.hpp"
#include "runtime/host/process_group.hpp"

namespace troupe {
namespace {

constexpr const char* kScratchMark = ".troupe-scratch";

/// Returns the lines of a folder's mark. They name the folder, so that a copy of it is not taken
/// for a temporary one. They also name the machine, because on a shared disk another machine's
/// locks may not be visible. One line is enough to know the machine: a restart changes its boot id,
/// and a new container has a new host name.
std::array<std::string, 2> scratch_mark_of(const std::filesystem::path& folder) {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  const std::string name = folder.filename();
  return {fmt::format("{} host {}\n", name, host_name()),
          fmt::format("{} boot {}\n", name, boot.empty() ? host_name() : boot)};
}

/// Marks a folder as one in use. The mark is written only once it is locked, so a folder that is
/// being made, or that is on a disk without locks, never looks abandoned.
Descriptor mark_in_use(const std::filesystem::path& folder) {
  Descriptor mark(::open((folder / kScratchMark).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (::flock(mark.get(), LOCK_EX | LOCK_NB) == 0) {
    const auto [host, boot] = scratch_mark_of(folder);
    std::ignore = ::write(mark.get(), (host + boot).data(), host.size() + boot.size());
  }
  return mark;
}

/// Returns the locked mark of an abandoned folder, and a closed descriptor for anything else.
Descriptor claim_abandoned(const std::filesystem::path& folder) {
  struct stat about {};
  if (::lstat(folder.c_str(), &about) != 0 || !S_ISDIR(about.st_mode) ||
      about.st_uid != ::geteuid()) {
    return Descriptor();
  }
  Descriptor mark(
      ::open((folder / kScratchMark).c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  std::string text(512, '\0');
  text.resize(static_cast<size_t>(std::max<ssize_t>(::read(mark.get(), text.data(), 512), 0)));
  const auto [host, boot] = scratch_mark_of(folder);
  const bool is_ours = text.starts_with(host) || text.ends_with('\n' + boot);
  return is_ours && ::flock(mark.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(mark) : Descriptor();
}

/// Lists as much of a folder as can be read.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder,
                                              std::string_view prefix = "") {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with(prefix)) entries.push_back(entry->path());
  }
  return entries;
}

}  // namespace

void TempFolder::remove_abandoned() {
  for (const std::filesystem::path& folder : entries_of(temp_root(), "troupe-")) {
    Descriptor mark = claim_abandoned(folder);
    if (!mark.is_open()) continue;
    // The mark goes last, so that the next process finishes a removal that was interrupted.
    std::error_code error;
    for (const std::filesystem::path& entry : entries_of(folder)) {
      if (entry.filename() != kScratchMark) std::filesystem::remove_all(entry, error);
    }
    mark.close();
    std::filesystem::remove_all(folder, error);
    if (!error) spdlog::debug("removed {}, which a killed process had left", folder.native());
  }
}

Descriptor TempFolder::adopt(const std::string& folder) { return mark_in_use(folder); }

bool TempFolder::is_temporary(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  std::error_code error;
  return std::filesystem::exists(folder / kScratchMark, error) ||
         std::filesystem::exists(folder.parent_path() / kScratchMark, error);
}

std::string temp_root() {
  const char* root = std::getenv("TMPDIR");
  return root != nullptr && *root != '\0' ? root : "/tmp";
}

TempFolder::TempFolder() : path_(absolute_path(temp_root()) + "/troupe-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) {
    throw Error(
        "{}: cannot make a temporary folder: {}\n  set TMPDIR to a folder that can be written to",
        path_, describe_errno());
  }
  mark_ = mark_in_use(path_);
  Pipe lifeline;
  cleaner_ = spawn_bash(
      R"(trap '' HUP INT TERM; unset TMOUT; read -r; [[ $REPLY == keep ]] || rm -rf -- "$TROUPE_TEMP")",
      std::array{lifeline.reader.get()}, 0, "TROUPE_TEMP=" + path_);
  lifeline_ = std::move(lifeline.writer);
}

TempFolder::~TempFolder() { end_cleaner("\n"); }

void TempFolder::keep() {
  ::unlink((std::filesystem::path(path_) / kScratchMark).c_str());
  end_cleaner("keep\n");
}

void TempFolder::end_cleaner(std::string_view line) {
  if (!lifeline_.is_open()) return;
  // NFS cannot remove a folder that holds an open file.
  mark_.close();
  // Closing the pipe is not enough to wake the cleaner, because a forked process may also hold it
  // open. So write a line first.
  std::ignore = ::write(lifeline_.get(), line.data(), line.size());
  lifeline_.close();
  TEMP_FAILURE_RETRY(::waitpid(cleaner_, nullptr, 0));
}

}  // namespace troupe
