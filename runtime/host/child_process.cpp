#include "runtime/host/child_process.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "runtime/base/error.hpp"

namespace troupe {

ChildProcess::ChildProcess(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), std::filesystem::read_symlink("/proc/self/exe"));
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  Pipe output;
  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ < 0) throw Error("cannot start a process: {}", describe_errno());
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::setpgid(0, 0);
    ::dup2(output.writer.get(), STDOUT_FILENO);
    ::closefrom(STDERR_FILENO + 1);
    if (::getppid() == parent) ::execv(words[0], words.data());
    ::_exit(127);
  }
  output_ = std::move(output.reader);
}

ChildProcess::~ChildProcess() {
  if (fate_) return;
  kill();
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

void ChildProcess::kill() const {
  if (!fate_) ::kill(pid_, SIGKILL);
}

std::optional<std::string> ChildProcess::first_line(std::chrono::seconds wait_limit) {
  std::string line;
  pollfd waiting{output_.get(), POLLIN, 0};
  const auto milliseconds = static_cast<int>(std::chrono::milliseconds(wait_limit).count());
  for (char next = 0;
       ::poll(&waiting, 1, milliseconds) == 1 && ::read(waiting.fd, &next, 1) == 1;) {
    if (next == '\n') return line;
    line += next;
  }
  return std::nullopt;
}

const std::optional<std::string>& ChildProcess::fate() {
  int status = 0;
  if (!fate_ && ::waitpid(pid_, &status, WNOHANG) == pid_) {
    has_given_up_ = WIFEXITED(status) && WEXITSTATUS(status) != 0;
    succeeded_ = WIFEXITED(status) && WEXITSTATUS(status) == 0;
    fate_ = WIFSIGNALED(status) ? fmt::format("was killed by signal {}", WTERMSIG(status))
                                : fmt::format("ended with status {}", WEXITSTATUS(status));
  }
  return fate_;
}

}  // namespace troupe
