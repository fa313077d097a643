#include "runtime/host/temp_folder.hpp"

#include <sys/wait.h>

#include <cstdlib>
#include <tuple>

#include "runtime/host/machine.hpp"
#include "runtime/host/process_group.hpp"

namespace troupe {

TempFolder::TempFolder() {
  const char* root = std::getenv("TMPDIR");
  path_ = absolute_path(root != nullptr && *root != '\0' ? root : "/tmp") + "/troupe-XXXXXX";
  if (::mkdtemp(path_.data()) == nullptr) {
    throw Error(
        "{}: cannot make a temporary folder: {}\n  set TMPDIR to a folder that can be written to",
        path_, describe_errno());
  }
  Pipe lifeline;
  cleaner_ = spawn_bash(R"(trap '' HUP INT TERM; unset TMOUT; read -r; rm -rf -- "$TROUPE_TEMP")",
                        std::array{lifeline.reader.get()}, 0, "TROUPE_TEMP=" + path_);
  lifeline_ = std::move(lifeline.writer);
}

TempFolder::~TempFolder() {
  // Closing the pipe is not enough to wake the cleaner, because a forked process may also hold it
  // open. So write a line first.
  std::ignore = ::write(lifeline_.get(), "\n", 1);
  lifeline_.close();
  TEMP_FAILURE_RETRY(::waitpid(cleaner_, nullptr, 0));
}

}  // namespace troupe
