#include "runtime/host/process_group.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <span>
#include <vector>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

Descriptor without_blocking(Descriptor end) {
  ::fcntl(end.get(), F_SETFL, O_NONBLOCK);
  return end;
}

}  // namespace

pid_t spawn_bash(std::string script, std::span<const int> streams, pid_t group,
                 std::string variable) {
  const std::string name = variable.substr(0, variable.find('=') + 1);
  std::vector<char*> environment{variable.data()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with(name)) environment.push_back(*entry);
  }
  environment.push_back(nullptr);

  std::array<std::string, 4> words{"bash", "-o", "pipefail", "-c"};
  const std::array<char*, 6> arguments{words[0].data(), words[1].data(), words[2].data(),
                                       words[3].data(), script.data(),   nullptr};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (size_t i = 0; i < streams.size(); ++i) {
    posix_spawn_file_actions_adddup2(&actions, streams[i], static_cast<int>(i));
  }
  // Close every other descriptor, so that the child does not keep our sockets open.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  sigset_t all;
  sigset_t none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int code =
      posix_spawnp(&pid, "bash", &actions, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) throw Error("cannot start bash: {}", describe_errno(code));
  return pid;
}

ProcessGroup::ProcessGroup(const std::string& command, const std::string& variable) {
  Pipe lifeline;
  Pipe input;
  Pipe output;
  Pipe errors;
  // The watchdog leads the process group, and kills the group when the lifeline pipe closes. That
  // happens when this process dies, however it dies.
  watchdog_ = spawn_bash("unset TMOUT; read -r; kill -KILL 0", std::array{lifeline.reader.get()}, 0,
                         variable);
  lifeline_ = std::move(lifeline.writer);
  try {
    command_ = spawn_bash(command,
                          std::array{input.reader.get(), output.writer.get(), errors.writer.get()},
                          watchdog_, variable);
  } catch (const Error&) {
    kill_all();
    throw;
  }
  input_ = without_blocking(std::move(input.writer));
  output_ = without_blocking(std::move(output.reader));
  errors_ = without_blocking(std::move(errors.reader));
}

ProcessGroup::~ProcessGroup() { kill_all(); }

std::optional<int> ProcessGroup::status() {
  int status = 0;
  if (!status_ && ::waitpid(command_, &status, WNOHANG) == command_) status_ = status;
  return status_;
}

void ProcessGroup::kill_all() {
  ::kill(-watchdog_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(watchdog_, nullptr, 0));
  if (command_ != 0 && !status_) {
    // The command may have left the group, as timeout(1) does.
    ::kill(command_, SIGKILL);
    TEMP_FAILURE_RETRY(::waitpid(command_, nullptr, 0));
  }
}

}  // namespace troupe
