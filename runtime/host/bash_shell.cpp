#include "runtime/host/bash_shell.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <vector>

#include "runtime/host/command_failure.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/host/process_group.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;

constexpr size_t kBufferBytes = 65536;
constexpr size_t kErrorTailBytes = 2000;
constexpr auto kPollTime = 50ms;
constexpr auto kWarnAfter = 5s;

/// Writes like write(2), except that a pipe whose reader has gone gives EPIPE without raising
/// SIGPIPE.
ssize_t write_quietly(int fd, std::span<const char> bytes) {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const ssize_t count = ::write(fd, bytes.data(), bytes.size());
  const int code = errno;
  const timespec at_once{};
  sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = code;
  return count;
}

/// Reads the bytes that are available now, and closes the stream when it has ended.
size_t read_some(Descriptor& stream, std::span<char> buffer) {
  if (!stream.is_open()) return 0;
  const ssize_t count = ::read(stream.get(), buffer.data(), buffer.size());
  if (count == 0) stream.close();
  return static_cast<size_t>(std::max<ssize_t>(count, 0));
}

/// The output of a running command. Reading it also feeds the command its input and collects its
/// stderr, so no other thread is needed.
class CommandOutput final : public Source {
 public:
  CommandOutput(PipeCommand command, std::unique_ptr<Source> input)
      : command_(std::move(command)),
        input_(std::move(input)),
        process_(command_.command, "TROUPE_FILE=" + command_.path) {}

  size_t read(std::span<char> buffer) override {
    Seconds silence{0};
    while (true) {
      if (command_.stop.stop_requested()) fail("was stopped");
      if (feed_input()) silence = {};
      collect_errors();
      if (const size_t count = read_some(process_.output(), buffer)) return count;
      if (const auto status = process_.status()) {
        check(*status);
        if (!process_.output().is_open()) return 0;
      }
      silence += wait();
      if (silence >= kPollTime) InterruptionCheck::poll();
      watch(silence);
    }
  }

 private:
  /// Writes some input to the command, and returns whether it took any.
  bool feed_input() {
    Descriptor& stream = process_.input();
    if (!stream.is_open()) return false;
    if (unsent_.empty()) unsent_ = std::span(buffer_).first(input_->read(buffer_));
    const ssize_t count = unsent_.empty() ? 0 : write_quietly(stream.get(), unsent_);
    // A command need not read all its input: `head` does not, nor does one that opens the file.
    if (count == 0 || (count < 0 && errno == EPIPE)) stream.close();
    if (count > 0) unsent_ = unsent_.subspan(static_cast<size_t>(count));
    return count > 0;
  }

  bool collect_errors() {
    std::array<char, 4096> text;  // NOLINT(*-member-init)
    const size_t count = read_some(process_.errors(), text);
    error_tail_.append(text.data(), count);
    error_tail_.erase(0, std::max(error_tail_.size(), kErrorTailBytes) - kErrorTailBytes);
    return count > 0;
  }

  /// Waits until one of the command's streams is ready, and returns the time waited. One wait
  /// counts for at most kPollTime, so that time in which troupe was suspended, by Ctrl-Z or a
  /// sleeping laptop, does not count towards the command's timeout.
  Seconds wait() {
    std::array<pollfd, 3> streams{{{process_.input().get(), POLLOUT, 0},
                                   {process_.output().get(), POLLIN, 0},
                                   {process_.errors().get(), POLLIN, 0}}};
    const auto limit = process_.output().is_open() ? kPollTime : 1ms;
    const Time start = clock_.now();
    ::poll(streams.data(), streams.size(), static_cast<int>(limit.count()));
    return std::min<Seconds>(clock_.now() - start, kPollTime);
  }

  void watch(Seconds silence) {
    if (!warned_ && silence >= std::min<Seconds>(kWarnAfter, command_.timeout / 2)) {
      warned_ = true;
      spdlog::warn(
          "{}: waiting for the {} command `{}`; it fails after {:g} s of silence "
          "(--pipe-timeout)",
          command_.path, command_.kind, command_.command, command_.timeout.count());
    }
    if (silence >= command_.timeout) {
      fail(fmt::format("neither read nor printed anything for {:g} s (--pipe-timeout)",
                       command_.timeout.count()));
    }
  }

  void check(int status) {
    if (WIFSIGNALED(status)) {
      fail(fmt::format("was killed by signal {} ({})", WTERMSIG(status),
                       sigdescr_np(WTERMSIG(status))));
    }
    if (WEXITSTATUS(status) == 0) return;
    fail(
        fmt::format("failed with exit status {}{}", WEXITSTATUS(status),
                    WEXITSTATUS(status) == 128 + SIGPIPE
                        ? " (SIGPIPE: a part such as head stopped reading; if that is meant, start "
                          "the command with `set +o pipefail;`)"
                        : ""),
        WEXITSTATUS(status));
  }

  [[noreturn]] void fail(std::string_view what, int exit_status = 0) {
    // Sixteen reads of 4 KiB are enough to empty a full pipe.
    for (int reads = 0; reads < 16 && collect_errors();) ++reads;
    absl::StripAsciiWhitespace(&error_tail_);
    const bool compressed = command_.kind == "pipe" &&
                            (command_.path.ends_with(".gz") || command_.path.ends_with(".zst"));
    throw CommandFailure(fmt::format("{}: the {} command `{}` {}{}{}{}", command_.path,
                                     command_.kind, command_.command, what,
                                     compressed ? " (it gets the file already decompressed)" : "",
                                     error_tail_.empty() ? "" : "; its stderr ends with:\n  ",
                                     absl::StrReplaceAll(error_tail_, {{"\n", "\n  "}})),
                         exit_status, error_tail_);
  }

  PipeCommand command_;
  std::unique_ptr<Source> input_;
  ProcessGroup process_;
  SteadyClock clock_;
  std::vector<char> buffer_ = std::vector<char>(kBufferBytes);
  std::span<const char> unsent_;
  std::string error_tail_;
  bool warned_ = false;
};

}  // namespace

std::unique_ptr<Source> BashShell::pipe(PipeCommand command, std::unique_ptr<Source> input) {
  return std::make_unique<CommandOutput>(std::move(command), std::move(input));
}

}  // namespace troupe
